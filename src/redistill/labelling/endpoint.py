"""One model on an OpenAI-compatible server. Its client retries, and honours `Retry-After`."""

import json
import os
from dataclasses import dataclass
from itertools import chain
from threading import Lock
from typing import Any
from urllib.parse import urlsplit

from redistill.errors import InputError, how_to_install
from redistill.labelling.prompts import Messages

KEY = "OPENAI_API_KEY"
RETRIES, MOST_TOKENS, LONGEST_CAUSE = 4, 1024, 300


@dataclass(frozen=True)
class Endpoint:
    address: str
    model: str
    workers: int = 8
    timeout: float = 120.0

    def __post_init__(self) -> None:
        parts = urlsplit(self.address)
        if parts.scheme not in ("http", "https") or not parts.netloc or "@" in parts.netloc:
            raise InputError(
                "--endpoint must be an address such as http://127.0.0.1:8080/v1, with no "
                f"password in it. Put any key in the environment, as {KEY}."
            )


class RequestFailedError(Exception):
    """No reply came, so a later job may ask again."""


class Client:
    """Its `complete` may be called from several threads."""

    def __init__(self, endpoint: Endpoint, response_format: dict[str, Any]) -> None:
        try:
            import openai
        except ImportError:
            raise InputError(f"This needs the openai package. {how_to_install('llm')}") from None
        self._endpoint, self._key, self._lock = endpoint, os.environ.get(KEY, "").strip(), Lock()
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError(f"{KEY} holds a character that no key has. Set it again.")
        self._client = openai.OpenAI(
            base_url=endpoint.address.rstrip("/").removesuffix("/chat/completions"),
            api_key=self._key or "none",
            timeout=endpoint.timeout,
            max_retries=RETRIES,
            http_client=openai.DefaultHttpxClient(follow_redirects=False),
        )
        # Servers and models each refuse some of these. They are given up in this order.
        self.extras: dict[str, Any] = {
            "logprobs": True,
            "response_format": response_format,
            "temperature": 0,
            "max_tokens": MOST_TOKENS,
        }
        self._has_answered = False

    def complete(self, messages: Messages) -> dict[str, Any]:
        """Until the server has answered once, requests go one at a time and find what it takes."""
        with self._lock:
            if not self._has_answered:
                reply, self._has_answered = self._negotiated(messages), True
                return reply
        return self._sent(messages, self.extras)

    def _negotiated(self, messages: Messages) -> dict[str, Any]:
        extras = dict(self.extras)
        while True:
            try:
                reply, self.extras = self._sent(messages, extras), extras
                return reply
            except RequestFailedError as error:
                cause = str(error)
                if getattr(error.__cause__, "status_code", None) not in (400, 422) or not extras:
                    raise
                del extras[next(chain((name for name in extras if name in cause), extras))]

    def _sent(self, messages: Any, extras: dict[str, Any]) -> dict[str, Any]:
        import openai

        endpoint, create = self._endpoint, self._client.chat.completions.with_raw_response.create
        try:
            reply = json.loads(create(model=endpoint.model, messages=messages, **extras).content)
            if isinstance(reply, dict) and reply.get("choices"):
                return reply
            raise ValueError(reply)
        except (openai.AuthenticationError, openai.PermissionDeniedError) as error:
            raise InputError(
                f"{endpoint.address} refuses the key ({self._cause(error)}). Set {KEY} to one that "
                "it takes."
            ) from None
        except openai.NotFoundError as error:
            raise InputError(
                f"{endpoint.address} has no such path, or no model {endpoint.model!r} "
                f"({self._cause(error)}). Check --model, and --endpoint, which mostly ends in /v1."
            ) from None
        except openai.APIError as error:
            raise RequestFailedError(self._cause(error)) from error
        except ValueError:
            raise RequestFailedError("Its answer is no chat completion.") from None

    def _cause(self, error: Exception) -> str:
        """Some servers repeat the key."""
        return (str(error).replace(self._key, "…") if self._key else str(error))[:LONGEST_CAUSE]
