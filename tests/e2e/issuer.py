"""A login provider: its keys and tokens come from PyJWT, which shares no code with onceguard."""
import base64
import functools
import json
import time
import uuid

import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed448, ed25519, rsa

from upstream import answer

SECRET = "a-shared-secret-of-more-than-thirty-two-bytes"
KEY_MAKERS = {
    "RSA": lambda: rsa.generate_private_key(65537, 2048),
    "RSA-1024": lambda: rsa.generate_private_key(65537, 1024),
    "P-256": lambda: ec.generate_private_key(ec.SECP256R1()),
    "P-384": lambda: ec.generate_private_key(ec.SECP384R1()),
    "P-521": lambda: ec.generate_private_key(ec.SECP521R1()),
    "Ed25519": ed25519.Ed25519PrivateKey.generate,
    "Ed448": ed448.Ed448PrivateKey.generate,
}


def base64url(data):
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


def claims_with(**claims):
    """A claim that is None is left out."""
    # Some tokens are made when the tests are collected, and must last the whole run.
    usual = {"sub": "ada", "exp": int(time.time()) + 86_400, "jti": uuid.uuid4().hex}
    return {name: value for name, value in (usual | claims).items() if value is not None}


def hs_token(secret=SECRET, algorithm="HS256", **claims):
    return jwt.encode(claims_with(**claims), secret, algorithm)


class Key:
    def __init__(self, kid, kind):
        self.kid, self.kind, self.private = kid, kind, KEY_MAKERS[kind]()

    @property
    def jwk(self):
        codec = {"R": jwt.algorithms.RSAAlgorithm, "P": jwt.algorithms.ECAlgorithm,
                 "E": jwt.algorithms.OKPAlgorithm}[self.kind[0]]
        return json.loads(codec.to_jwk(self.private.public_key())) | {"kid": self.kid}

    @property
    def pem(self):
        return self.private.public_key().public_bytes(
            serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo)

    def token(self, algorithm="RS256", headers=None, **claims):
        return jwt.encode(claims_with(**claims), self.private, algorithm,
                          {"kid": self.kid} if headers is None else headers)


@functools.cache
def key(kid="first", kind="RSA"):
    return Key(kid, kind)


def key_set(*keys):
    return json.dumps({"keys": [one.jwk for one in keys]})


class Provider:
    """Serves `keys` with `status`; a test may change both."""

    def __init__(self, rig, *keys, **options):
        self.keys, self.status = keys, 200
        self.server = rig.upstream(default=self._serve, **options)
        self.url = self.server.url + "/keys"

    def _serve(self, *call):
        answer(self.status, key_set(*self.keys).encode())(*call)
