"""What a team's token looks like. Its prefix lets it be recognised, and so be kept out of logs."""

import hashlib
import re
import secrets

TOKEN = re.compile("afb_[0-9a-f]{48}")


def new_token() -> str:
    return f"afb_{secrets.token_hex(24)}"


def token_hash(token: str) -> str:
    # 192 random bits cannot be guessed, so the hash needs neither salt nor slowness.
    return hashlib.sha256(token.encode()).hexdigest()


def without_tokens(text: str) -> str:
    return TOKEN.sub("(a token)", text)
