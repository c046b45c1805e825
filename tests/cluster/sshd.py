"""A real sshd in a lab, as the hosts a01 to a03 and b01."""
from health import shell
from lab import until

SSHD = """
    ssh-keygen -qt ed25519 -N '' -f host_key; ssh-keygen -qt ed25519 -N '' -f key
    install -o student -m 600 key student_key
    echo 'sshd:x:990:65534::/run/sshd:/bin/false' >>lab/etc/passwd
    echo '127.0.0.1 a01 a02 a03 b01' >>lab/etc/hosts
    mount -t tmpfs -o mode=755 none /run; mkdir /run/sshd
    mount --bind ssh /etc/ssh; mount --bind pam /etc/pam.d
    # Since version 9.8, sshd blocks an address after a few refused logins.
    if /usr/sbin/sshd -t -o PerSourcePenalties=no 2>/dev/null; then
        echo PerSourcePenalties no >>ssh/sshd_config
    fi
    /usr/sbin/sshd -E $PWD/sshd.log
"""


def start_sshd(lab, last_account_line=""):
    lab.write("ssh", {
        "sshd_config": f"ListenAddress 127.0.0.1\nHostKey {lab.etc}/host_key\nUsePAM yes\n"
                       f"AuthorizedKeysFile {lab.etc}/key.pub\nStrictModes no\n",
        "ssh_config": f"StrictHostKeyChecking no\nUserKnownHostsFile /dev/null\nLogLevel ERROR\n"
                      f"IdentityFile {lab.etc}/%u_key\nIdentityFile {lab.etc}/key\n"})
    lab.write("pam", {"sshd": "auth required pam_permit.so\naccount required pam_permit.so\n"
                              f"{last_account_line}\nsession required pam_permit.so\n"})
    shell(lab, SSHD)
    until(lambda: lab.run("ssh a01 true", user=None).returncode == 0)
