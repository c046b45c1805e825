#pragma once

#include <string>

namespace steward::http {

/// Reads a certificate, with any chain, and its key from PEM files. From then on every HTTPS server
/// of this process shows it to new connections. Throws, and changes nothing, if the files are bad.
void use_certificate(const std::string& certificate_file, const std::string& key_file);

/// The function that gives GnuTLS that certificate.
void* certificate_callback();

}  // namespace steward::http
