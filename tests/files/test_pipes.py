"""Input that arrives a line at a time, as from `tail -f`."""

import gzip
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from es_simhash.errors import SimhashWarning, UsageError
from es_simhash.files import is_live, read_records
from tests.command import heed_ctrl_c
from tests.files.reading import texts

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX pipes and signals")


@pytest.fixture
def pipe(monkeypatch):
    """The writing end of standard input."""
    reading, writing = os.pipe()
    with os.fdopen(reading) as stdin, os.fdopen(writing, "wb", buffering=0) as pipe:
        monkeypatch.setattr(sys, "stdin", stdin)
        yield pipe


@pytest.fixture
def send(pipe):
    """Write to a pipe that stays open, and return the next record."""
    records = read_records(["-"])
    with ThreadPoolExecutor(1) as thread:

        def send(text, encoding="utf-8"):
            record = thread.submit(next, records)
            pipe.write(text.encode(encoding, errors="surrogateescape"))
            return record.result(timeout=30)

        yield send
        pipe.close()


@pytest.mark.parametrize("first", ["plain", "好!", "café"])
@pytest.mark.parametrize(
    ("header", "line"),
    [
        ("", '{"text": "%s"}\n'),
        ("\n", "%s\r\n"),
        ("id,text\n", "1,%s\n"),
        ("[\n", '{"text": "%s"},\n'),
    ],
)
def test_each_line_is_read_when_it_is_complete(send, header, line, first):
    assert send(header + line % first).fields["text"] == first
    for text in ("😀😀", "轮渡三月恢复通航"):
        assert send(line % text).fields["text"] == text


def test_the_first_lines_settle_the_encoding(send):
    first, second = "市图书馆下周起延长开放时间，周末也可以借书。", "今年的第一场雪比往年来得更早。"
    with pytest.warns(SimhashWarning, match="stdin: read as gb18030"):
        assert send(f"{first}\n", "gb18030").fields == {"text": first}
    assert send(f"{second}\n", "gb18030").fields == {"text": second}


def test_a_later_line_in_another_encoding_fails_alone(send):
    assert send("plain\n").fields == {"text": "plain"}
    assert "--encoding" in send("The caf\udce9 is open again\n").error
    assert send("轮渡三月恢复通航\n").fields == {"text": "轮渡三月恢复通航"}


def test_half_a_character_does_not_hide_the_encoding_or_the_header(send):
    assert send("key,text\n1,轮渡三月恢复通航\n2,\udce8\udcbd").fields["text"] == "轮渡三月恢复通航"
    assert send("\udcae渡\n").fields["text"] == "轮渡"


def test_a_bulk_action_is_answered_with_its_document(send):
    assert send('{"index": {"_id": "a"}}\n{"text": "b"}\n').fields == {"_id": "a", "text": "b"}
    assert "'delete'" in send('{"delete": {"_id": "a"}}\n').error


def test_a_greeting_that_comes_with_the_first_record_fails_alone(send):
    assert "not valid JSON" in send('Starting\n{"text": "a"}\n').error
    assert send("").fields == {"text": "a"}


@pytest.mark.parametrize("line", ['{"text": "a"}\n', "id,text\n"])
def test_a_greeting_that_comes_alone_does_not_make_all_the_rest_plain_text(send, line):
    assert send("Starting\n").fields == {"text": "Starting"}
    with pytest.raises(UsageError, match=r"stdin:2 is JSON or a header.*--format"):
        send(line)


def test_half_a_line_does_not_hold_up_the_one_before(send):
    assert send('{"text": "a"}\n{"text": "é').fields == {"text": "a"}
    assert send('b"}\n').fields == {"text": "éb"}


def test_bad_and_textless_lines_are_not_held_back(send):
    assert "not valid JSON" in send('{"text": oops}\n').error
    with pytest.warns(SimhashWarning, match="so far, stdin has no field 'text'"):
        assert send('{"body": "a"}\n').fields == {"body": "a"}


def test_wrong_field_in_a_finished_pipe_is_refused_before_any_record(pipe):
    pipe.write(b'{"body": "a"}\n')
    pipe.close()
    with pytest.raises(UsageError, match="no field 'text'"):
        next(read_records(["-"]))


@pytest.mark.filterwarnings("ignore:.*read as")
@pytest.mark.parametrize("pack", [str.encode, lambda t: gzip.compress(t.encode("utf-16"))])
def test_nothing_is_lost_between_chunks(pipe, short_head, pack):
    documents = [f"line {n} " * n for n in range(1, 40)]
    pipe.write(b"for the caller\n" + pack("\n".join(documents)))
    pipe.close()
    sys.stdin.buffer.readline()
    assert texts("-") == documents


def test_is_live(pipe, save):
    os.mkfifo("fifo")
    assert is_live(["-"])
    assert is_live([save("a.txt", "a"), "fifo"])
    assert not is_live(["a.txt", ".", "missing"])


def test_ctrl_c_ends_a_process_whose_thread_is_reading():
    code = """if True:
        import threading, time
        from es_simhash.files import read_records
        def read():
            for record in read_records(["-"]):
                print(record.fields["text"], flush=True)
        try:
            threading.Thread(target=read, daemon=True).start()
            time.sleep(60)
        except KeyboardInterrupt:
            time.sleep(0.1)  # for the thread to get back to its read
    """
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command = [sys.executable, "-c", code]
    with subprocess.Popen(command, bufsize=0, preexec_fn=heed_ctrl_c, **pipes) as process:
        process.stdin.write(b"a\n")
        assert process.stdout.readline() == b"a\n"
        process.send_signal(signal.SIGINT)
        assert (process.wait(30), process.stderr.read()) == (0, b"")
