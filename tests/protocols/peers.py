"""Peers on loopback, and the certificates that they trust."""

import json
import socket
import subprocess
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from ipaddress import ip_address
from pathlib import Path

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa

from tests.support.orthanc import Orthanc
from tests.support.programs import eventually, program

_DICOMWEB_PLUGIN = Path("/usr/share/orthanc/plugins/libOrthancDicomWeb.so")


def orthanc_with_dicomweb(folder, **configuration):
    if not _DICOMWEB_PLUGIN.exists():
        pytest.skip("needs Orthanc's DICOMweb plug-in, from the package orthanc-dicomweb")
    return Orthanc(folder, Plugins=[str(_DICOMWEB_PLUGIN)], **configuration)


@contextmanager
def dcmtk_server(name, port, *arguments):
    command = [program(name, "dcmtk"), *map(str, arguments), str(port)]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env={"TCP_NODELAY": "1"}, **quiet) as process:
        try:
            eventually(lambda: _is_open(port), 20)
            yield
        finally:
            process.terminate()


def _is_open(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@dataclass
class Call:
    path: str
    headers: dict
    body: bytes


@contextmanager
def web_server(status=200, answer="", headers=(), tls=None):
    """Gives every request one answer. Yields its URL and the calls that it has had."""
    calls, content = [], (answer if isinstance(answer, str) else json.dumps(answer)).encode()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            calls.append(Call(self.path, dict(self.headers), body))
            self.send_response(status)
            for name, value in (*headers, ("Content-Length", len(content))):
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_POST

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.context().wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}", calls
        finally:
            server.shutdown()


class Authority:
    """A hospital's certificate authority. Its leaves have RSA keys, which DCMTK's profiles need."""

    def __init__(self, folder, name):
        self._folder, self._name = folder, x509.Name.from_rfc4514_string(f"CN={name}")
        self._key = ec.generate_private_key(ec.SECP256R1())
        self._leaf_key = rsa.generate_private_key(65537, 2048)
        signs = x509.KeyUsage(*[False] * 5, True, True, False, False)
        self.ca = self._sign(name, self._key, x509.BasicConstraints(True, None), signs)

    def issue(self, name, address="127.0.0.1"):
        """The settings `certificate` and `key`."""
        names = x509.SubjectAlternativeName([x509.IPAddress(ip_address(address))])
        certificate = self._sign(name, self._leaf_key, names)
        pem, form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
        key = certificate.with_suffix(".key")
        key.write_bytes(self._leaf_key.private_bytes(pem, form, serialization.NoEncryption()))
        return {"certificate": certificate, "key": key}

    def _sign(self, name, key, *extensions):
        now, day = datetime.now(UTC), timedelta(days=1)
        subject = x509.Name.from_rfc4514_string(f"CN={name}")
        builder = x509.CertificateBuilder(
            self._name, subject, key.public_key(), x509.random_serial_number(), now - day, now + day
        )
        for extension in extensions:
            builder = builder.add_extension(extension, critical=key is self._key)
        for identifier in (
            x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()),
        ):
            builder = builder.add_extension(identifier, critical=False)
        path = self._folder / f"{name}.pem"
        signed = builder.sign(self._key, hashes.SHA256())
        path.write_bytes(signed.public_bytes(serialization.Encoding.PEM))
        return path
