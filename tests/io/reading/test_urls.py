import pytest

from jaxbg.io.reading.urls import redact, shown

ADDRESSES = [
    ("rtsp://me:p@ss/w ord@cam:554/a", "rtsp://cam:554/a"),
    ("rtsp://me:p?s=s@cam/a?b=c", "rtsp://cam/a?b=***"),
    ("rtsp://me@home.org:abc@[::1]:554/a", "rtsp://[::1]:554/a"),
    ("rtsp://me:123/abc@cam/a", "rtsp://cam/a"),
    ("rtsp://me:pass=abc@cam/a", "rtsp://cam/a"),
    ("http://cam/a?loginuse=admin&loginpas=abc", "http://cam/a?loginuse=***&loginpas=***"),
    ("http://cam/a?u=me@home.org&p=abc", "http://cam/a?u=***&p=***"),
    ("http://me:abc@cam?p=ab@cd", "http://cam?p=***"),
    ("http://cam/a?p=a#b/c?d=e;f'g\"é*&n=1", "http://cam/a?p=***&n=***"),
    ("http://cam/a?p=ab cd&n=1", "http://cam/a?p=***&n=***"),
    ("http://cam/a?p=ab&cd", "http://cam/a?p=***&***"),
    ("http://cam/a?YWRtaW4=", "http://cam/a?***"),
    ("http://cam/a?from=rtsp://me:abc@other/b", "http://cam/a?from=***"),
    ("rtsp://cam/user=me&password=a@c&channel=1", "rtsp://cam/user=me&password=***&channel=1"),
    ("rtsp://cam/user=me_password=abc_channel=1", "rtsp://cam/user=me_password=***"),
    ("rtsp://cam/a/b.sdp", "rtsp://cam/a/b.sdp"),
]


@pytest.mark.parametrize(("address", "hidden"), ADDRESSES)
@pytest.mark.parametrize(
    "message",
    [
        "{0}",
        "{0}: cannot be read (why?); write to me@home.org",
        "watching {0}, 2 frames behind",
        "invalid choice: '{0}' (choose from 'a', 'b')",
        "unrecognized arguments: {0} {0} --fast",
    ],
)
def test_secrets_are_hidden_and_the_rest_of_a_message_is_kept(address, hidden, message):
    assert redact(message.format(address)) == message.format(hidden)
    assert redact(message.format(hidden)) == message.format(hidden)


def test_a_whole_address_may_hold_anything():
    assert redact("http://cam/a?p=ab cd") == "http://cam/a?p=***"
    assert shown("http://cam/a?p=*** a: b\nc") == "http://cam/a?p=***"


@pytest.mark.parametrize("name", ["me@home/key=1.mp4", "what?a=1.mp4", "webcam:A@B"])
def test_other_names_are_left_alone(name):
    assert redact(name) == shown(name) == name
