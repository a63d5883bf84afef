"""A language model that the user names, spoken to by the OpenAI-compatible protocol."""

import ipaddress
import os
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from themery.core.errors import MissingExtraError, SettingError, ThemeryError
from themery.core.messages import one_line

KEY_VARIABLE = "THEMERY_LLM_KEY"
_RETRIES = 2
_CONNECT_SECONDS = 10
_HEADERS_SENT = {"host", "accept", "accept-encoding", "content-type", "content-length"}


class LanguageModelError(ThemeryError):
    """A language model gave no answer that could be used."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"{cause} The project is as it was.")


@dataclass(frozen=True)
class LanguageModel:
    """A server such as Ollama, llama.cpp or a hosted service, and one of its models.

    Args:
        url: The server's address, up to and including `/v1`. There is no default.
        model: The model's name on that server.
        key: The service's key, if it needs one; by default, the variable `THEMERY_LLM_KEY`. It is
            never stored.
        timeout: How many seconds to wait for each answer.

    Example:
        >>> LanguageModel("http://localhost:11434/v1", "llama3.2").address
        'http://localhost:11434/v1/chat/completions'
    """

    url: str
    model: str
    key: str | None = field(default=None, repr=False, kw_only=True)
    timeout: float = field(default=300, kw_only=True)

    def __post_init__(self) -> None:
        try:
            parts = urlsplit(self.url)
            is_address = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            is_address = False
        if not is_address or not self.url.isprintable() or " " in self.url:
            raise SettingError(
                "Give the language model's whole address, such as http://localhost:11434/v1."
            )
        if parts.username or parts.password or parts.query or parts.fragment:
            raise SettingError(
                f"Leave passwords and keys out of the address. Put the key in {KEY_VARIABLE}."
            )
        if not self.model.strip() or not self.model.isprintable() or len(self.model) > 200:
            raise SettingError("Give the name that the language model has on its server.")
        if not self.timeout > 0:
            raise SettingError(f"The time to wait must be above 0 seconds, not {self.timeout}.")

    @property
    def address(self) -> str:
        """Where requests go."""
        return f"{self._base}/chat/completions"

    @property
    def _base(self) -> str:
        return self.url.rstrip("/").removesuffix("/chat/completions")

    @property
    def is_local(self) -> bool:
        """Whether the server is on this computer."""
        host = urlsplit(self.url).hostname or ""
        try:
            return ipaddress.ip_address(host).is_loopback
        except ValueError:
            return host == "localhost"

    def ask(self, request: dict[str, Any]) -> str:
        """Send one request, and return the text of the answer, which is not to be trusted."""
        try:
            import openai
        except ImportError:
            raise MissingExtraError.of("Naming by a language model", "llm") from None
        key = (self.key or os.environ.get(KEY_VARIABLE, "")).strip()
        if not (key.isascii() and key.isprintable()):
            raise SettingError("The language model's key has characters that no key has.")
        try:
            with self._client(openai, key) as client:
                try:
                    reply = client.chat.completions.create(**request)
                except (openai.BadRequestError, openai.UnprocessableEntityError):
                    # Not every server can hold a model to a schema.
                    plain = {name: request[name] for name in request if name != "response_format"}
                    reply = client.chat.completions.create(**plain)
            text = reply.choices[0].message.content
        except openai.APITimeoutError:
            cause = f"{self.url} gave no answer in {self.timeout:g} seconds."
        except openai.APIConnectionError:
            cause = f"Cannot reach {self.url}. Is the address right, and the server running?"
        except openai.APIStatusError as error:
            said = error.response.text.replace(key, "…") if key else error.response.text
            cause = self._refusal(error.status_code, one_line(said, 200))
        except (openai.OpenAIError, AttributeError, LookupError, TypeError, ValueError):
            cause = f"{self.url} did not answer as a language model does. It usually ends in /v1."
        else:
            return text if isinstance(text, str) else ""
        raise LanguageModelError(cause)

    def _client(self, openai: Any, key: str) -> Any:
        def set_headers(request: Any) -> None:
            """The client would add what it finds in the environment, meant for another service."""
            for name in set(request.headers) - _HEADERS_SENT:
                del request.headers[name]
            request.headers["User-Agent"] = "themery"
            if key:
                request.headers["Authorization"] = f"Bearer {key}"

        # A redirect, or a proxy in front of this computer, would take the text to someone else.
        http = openai.DefaultHttpxClient(
            follow_redirects=False,
            trust_env=not self.is_local,
            event_hooks={"request": [set_headers]},
        )
        return openai.OpenAI(
            base_url=self._base,
            api_key="unused",
            timeout=openai.Timeout(self.timeout, connect=min(self.timeout, _CONNECT_SECONDS)),
            max_retries=_RETRIES,
            http_client=http,
        )

    def _refusal(self, status: int, said: str) -> str:
        if status in (401, 403):
            return f"{self.url} refused the request. Put a key that it accepts in {KEY_VARIABLE}."
        if status == 429:
            return f"{self.url} says that its rate limit or quota is used up. Try again later."
        if 300 <= status < 400:
            return f"{self.url} points to another address, where nothing was sent."
        if status == 404:
            return f"{self.url} has no model {self.model!r}, or its address should end in /v1."
        return f"{self.url} failed with status {status}: “{said}”."
