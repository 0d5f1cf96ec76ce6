"""A stand-in for the import API of Kibana and OpenSearch Dashboards, after their documentation."""

import email
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer


class StandIn(HTTPServer):
    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}/base"
        self.xsrf_header = "kbn-xsrf"
        self.authorization = None
        self.unsupported_type = None
        self.fixed_reply = None
        self.spaces = {"default": {}, "desk": {}}

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def answer(self, path, headers, body):
        route = re.fullmatch(r"/base(?:/s/(.+))?/api/saved_objects/_import(\?.*)?", path)
        if self.fixed_reply:
            return self.fixed_reply
        if headers["authorization"] != self.authorization:
            return 401, {"message": f"cannot authenticate {headers['authorization']}"}
        if not route or (route[1] or "default") not in self.spaces:
            return 404, {"message": "Not Found"}
        if not headers[self.xsrf_header]:
            return 400, {"message": f"the {self.xsrf_header} header is missing"}
        form = f"content-type: {headers['content-type']}\r\n\r\n".encode() + body
        (part,) = email.message_from_bytes(form).get_payload()
        name = part.get_param("name", header="content-disposition")
        if name != "file" or not part.get_filename().endswith(".ndjson"):
            return 400, {"message": "no part named file with an .ndjson file"}
        objects = [json.loads(line) for line in part.get_payload().splitlines()]
        space = self.spaces[route[1] or "default"]
        return 200, self._import(objects, space, overwrite=route[2] == "?overwrite=true")

    def _import(self, objects, space, overwrite):
        errors = []
        for saved in objects:
            if saved["type"] == self.unsupported_type:
                errors.append({"id": saved["id"], "error": {"type": "unsupported_type"}})
            elif saved["id"] in space and not overwrite:
                errors.append({"id": saved["id"], "error": {"type": "conflict"}})
            else:
                space[saved["id"]] = saved
        reply = {"success": not errors, "successCount": len(objects) - len(errors)}
        return reply | ({"errors": errors} if errors else {})


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        status, reply = self.server.answer(self.path, self.headers, body)
        self.send_response(status)
        self.send_header("location", "/base/login")
        self.end_headers()
        self.wfile.write((reply if isinstance(reply, str) else json.dumps(reply)).encode())

    def log_message(self, *arguments):
        pass
