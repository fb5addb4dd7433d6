"""The one way to reach the MQTT broker: login, TLS, last will, and faults in plain words."""

import socket
import ssl
import sys
from collections.abc import Callable, Sequence
from typing import Any, Self

from paho.mqtt.client import Client, MQTTMessage, MQTTMessageInfo
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode
from paho.mqtt.reasoncodes import ReasonCode

from byre.errors import ByreError
from byre.settings.sections import Broker

KEEPALIVE_S = 30
LONGEST_RETRY_S = 10


class Receipt:
    def __init__(self, sending: MQTTMessageInfo) -> None:
        # paho keeps a message that found no connection, yet would refuse to wait for it.
        sending.rc = MQTTErrorCode.MQTT_ERR_SUCCESS
        self._sending = sending

    def wait(self, seconds: float) -> bool:
        """Whether the broker has acknowledged the message within that time."""
        self._sending.wait_for_publish(seconds)
        return self._sending.is_published()


class BrokerClient:
    """Stays connected from `with` to its end. Callbacks run on the client's own thread.

    `on_state` gets None once connected and subscribed, and otherwise a sentence; it is called
    when that changes. `on_message` gets topic and payload. `will` is a topic and a payload that
    are published, retained, when this client goes away, whether it dies or stops.

    With a `client_id`, a new connection ends the old one at once, so that the old one's will
    cannot come after it. The broker then also keeps `kept_topics` while this client is away.
    """

    def __init__(
        self,
        broker: Broker,
        *,
        on_state: Callable[[str | None], object],
        topics: Sequence[str] = (),
        on_message: Callable[[str, bytes], object] = lambda topic, payload: None,
        will: tuple[str, bytes] | None = None,
        ignore_retained: bool = False,
        client_id: str = "",
        kept_topics: Sequence[str] = (),
    ) -> None:
        if not broker.host or not broker.port:
            raise ByreError("no MQTT broker is set; set mqtt.host and mqtt.port")
        # paho's thread would die of these, and nobody would hear of it.
        try:
            broker.host.encode("idna")
        except UnicodeError:
            raise ByreError(f"mqtt.host: {broker.host!r} is not a host name") from None
        if {"+", "#"} & set(broker.discovery_prefix):
            raise ByreError("mqtt.discovery_prefix may hold neither + nor #")
        self._broker = broker
        self._name = f"the MQTT broker at {broker.host}:{broker.port}"
        self._on_state = on_state
        self._on_message = on_message
        self._topics = dict.fromkeys(topics, 0) | dict.fromkeys(kept_topics, 1)
        self._will = will
        self._ignore_retained = ignore_retained
        self._problem: str | None = ""
        self._stage = "down"
        self._client = client = Client(CallbackAPIVersion.VERSION2, client_id, not kept_topics)
        client.reconnect_delay_set(1, LONGEST_RETRY_S)
        client.on_socket_open = self._opened
        client.on_connect = self._answered
        client.on_subscribe = self._subscribed
        client.on_connect_fail = self._failed
        client.on_disconnect = self._dropped
        client.on_message = self._received
        if broker.username:
            client.username_pw_set(broker.username, broker.password)
        if broker.tls:
            client.tls_set_context(_tls_context(broker.ca_file))
        if will:
            client.will_set(*will, qos=1, retain=True)

    def __enter__(self) -> Self:
        self._client.connect_async(self._broker.host, self._broker.port, KEEPALIVE_S)
        self._client.loop_start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._will and self.connected:
            # The broker drops the will of a client that says goodbye.
            Receipt(self._client.publish(*self._will, qos=1, retain=True)).wait(2)
        self._stage = "stopping"
        self._client.disconnect()
        self._client.loop_stop()

    @property
    def connected(self) -> bool:
        return self._problem is None

    @property
    def problem(self) -> str | None:
        """Empty until the first attempt ends."""
        return self._problem

    @property
    def logged_in(self) -> bool:
        return self._stage == "up"

    def publish(self, topic: str, payload: bytes | str, *, retain: bool = False) -> None:
        """Send now or never: nothing queues while the broker is away, so resend on connecting."""
        self._client.publish(topic, payload, retain=retain)

    def deliver(self, topic: str, payload: bytes | str) -> Receipt:
        """Send until the broker acknowledges, across reconnections. It may arrive twice."""
        return Receipt(self._client.publish(topic, payload, qos=1))

    def _report(self, problem: str | None) -> None:
        if problem != self._problem:
            self._problem = problem
            self._on_state(problem)

    def _opened(self, _client: Client, _data: object, stream: Any) -> None:
        self._stage = "logging in"
        # Otherwise a small reply waits for TCP's delayed acknowledgement, and a tag with it.
        stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def _answered(
        self, client: Client, _data: object, _flags: object, code: ReasonCode, _properties: object
    ) -> None:
        self._stage = "refused" if code.is_failure else "up"
        if str(code) in ("Not authorized", "Bad user name or password"):
            self._report(f"{self._name} refused the login; check the user name and password")
        elif code.is_failure:
            self._report(f"{self._name} refused the connection: {code}")
        elif self._topics:
            client.subscribe(list(self._topics.items()))
        else:
            self._report(None)

    def _subscribed(
        self, _client: Client, _data: object, _id: int, codes: list[ReasonCode], _properties: object
    ) -> None:
        denied = [topic for topic, code in zip(self._topics, codes, strict=True) if code.is_failure]
        self._report(f"{self._name} does not let this user read {denied[0]}" if denied else None)

    def _failed(self, _client: Client, _data: object) -> None:
        # paho passes no reason, but calls this while it handles the exception.
        error = sys.exception()
        if isinstance(error, ssl.SSLCertVerificationError):
            self._report(
                f"the certificate of {self._name} is not trusted ({error.verify_message}); "
                "name its CA file, and use the host name that the certificate bears"
            )
        elif isinstance(error, ssl.SSLError | ConnectionResetError):
            self._report(f"{self._name} does not answer with TLS; check the port, or turn TLS off")
        else:
            self._report(f"cannot reach {self._name}: {getattr(error, 'strerror', None) or error}")

    def _dropped(self, *_: object) -> None:
        if self.logged_in:
            self._stage = "down"
            self._report(f"lost the connection to {self._name}")
        elif self._stage == "logging in":
            self._report(
                f"{self._name} hung up before the login; check the port, and whether it needs TLS"
            )

    def _received(self, _client: Client, _data: object, message: MQTTMessage) -> None:
        if not (message.retain and self._ignore_retained):
            self._on_message(message.topic, bytes(message.payload))


def _tls_context(ca_file: str) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=ca_file or None)
    except ssl.SSLError:
        raise ByreError(f"mqtt.ca_file: {ca_file} holds no PEM certificate") from None
    except OSError as error:
        raise ByreError(f"mqtt.ca_file: cannot read {ca_file}: {error.strerror}") from None
