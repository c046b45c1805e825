"""A site's webhook. It answers with the status in a file, or not at all if that says "hang".

It hangs up on any message about job 9666.
"""
import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        status = Path(sys.argv[2]).read_text()
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        print(json.dumps({"status": status, "headers": dict(self.headers), "body": body}),
              flush=True)
        if json.loads(body).get("job_id") == 9666:
            return
        if status == "hang":
            threading.Event().wait()
        self.send_response(int(status))
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler)
    print("listening", flush=True)
    server.serve_forever()
