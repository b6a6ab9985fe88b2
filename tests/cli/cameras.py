"""Cameras on loopback that play a file at its own pace, encoded by ffmpeg, behind a password."""

import base64
import contextlib
import socket
import socketserver
import subprocess
import threading
from email.parser import BytesHeaderParser

from tests.io.reading.servers import secure

LOGIN = "admin:hunter2"
_H264 = ["-c:v", "libx264", "-pix_fmt", "yuv420p", "-tune", "zerolatency", "-g", "10"]
_SDP = (
    "v=0\r\nc=IN IP4 127.0.0.1\r\nt=0 0\r\n"
    "m=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\na=control:video\r\n"
)


class _Session(socketserver.StreamRequestHandler):
    """Answers requests until one asks for video, plays the file once, and hangs up."""

    def handle(self):
        with contextlib.suppress(OSError):
            while request := self.rfile.readline().decode().split():
                lines = iter(lambda: self.rfile.readline().strip(), b"")
                self.headers = BytesHeaderParser().parsebytes(b"\n".join(lines))
                method, _, self.protocol = request
                if (
                    self.headers["Authorization"]
                    != f"Basic {base64.b64encode(LOGIN.encode()).decode()}"
                ):
                    self.reply('WWW-Authenticate: Basic realm="camera"', status="401 Unauthorized")
                elif method == "DESCRIBE":
                    self.reply("Content-Type: application/sdp", body=_SDP)
                elif method == "SETUP":
                    self.reply("Transport: RTP/AVP/TCP;unicast;interleaved=0-1", "Session: 1")
                elif method == "OPTIONS":
                    self.reply()
                else:
                    self.server.plays += 1
                    return self.play_rtp() if method == "PLAY" else self.play_http()

    def reply(self, *headers, status="200 OK", body=""):
        head = [f"{self.protocol} {status}", f"CSeq: {self.headers['CSeq']}", *headers]
        self.wfile.write("\r\n".join([*head, f"Content-Length: {len(body)}", "", body]).encode())

    @contextlib.contextmanager
    def encoder(self, *output):
        command = ["ffmpeg", "-v", "quiet", "-nostdin", "-re", "-i", self.server.video, *output]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            try:
                yield process
            finally:
                process.kill()

    def play_http(self):
        self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n")
        with self.encoder(*_H264, "-flush_packets", "1", "-f", "mpegts", "-") as process:
            while data := process.stdout.read1():
                self.wfile.write(data)

    def play_rtp(self):
        self.reply("Session: 1")
        with socket.socket(type=socket.SOCK_DGRAM) as packets:
            packets.bind(("127.0.0.1", 0))
            packets.settimeout(0.1)
            port = packets.getsockname()[1]
            target = f"rtp://127.0.0.1:{port}?rtcpport={port}"
            with self.encoder(*_H264, "-rtpflags", "skip_rtcp", "-f", "rtp", target) as process:
                while process.poll() is None:
                    with contextlib.suppress(TimeoutError):
                        packet = packets.recv(65536)
                        self.wfile.write(b"$\0" + len(packet).to_bytes(2) + packet)


@contextlib.contextmanager
def camera(video, scheme, certificate=None):
    """A server with the `url` of its stream, and a count of its `plays`."""
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Session) as server:
        secure(server, certificate)
        server.video, server.plays = video, 0
        server.url = f"{scheme}://{LOGIN}@127.0.0.1:{server.server_address[1]}/live"
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
