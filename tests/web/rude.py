"""Bad requests to the web port on 127.0.0.1:8080, while a job is submitted and runs."""
import random
import socket
import subprocess

GOOD = b"GET /metrics HTTP/1.1\r\nHost: localhost:8080\r\n\r\n"


def connect(request=b""):
    connection = socket.create_connection(("127.0.0.1", 8080), timeout=60)
    connection.sendall(request)
    return connection


def answer(connection):
    with connection, connection.makefile("rb") as stream:
        return stream.read()


def expect(status, request):
    said = answer(connect(request))
    assert said.startswith(b"HTTP/1.1 %d " % status), (request[:80], said[:200])
    return said


def get(path, host=b"localhost"):
    return b"GET %s HTTP/1.1\r\nHost: %s\r\n\r\n" % (path, host)


for host in b"127.0.0.1:8080", b"[::1]:9", b"LOCALHOST", b"head", b"status.example.org":
    expect(200, get(b"/", host))
for host in b"elsewhere.example", b"head.elsewhere.example", b"localhost.elsewhere.example:8080", b"10.1.2.3":
    expect(421, get(b"/", host))
expect(400, get(b"/", b"elsewhere@localhost"))
expect(400, b"GET / HTTP/1.1\r\n\r\n")
expect(400, b"GET / HTTP/1.1\r\nHost: localhost\r\nHost: elsewhere\r\n\r\n")
expect(400, b"\x16\x03\x01\x02\x00 no HTTP\r\n\r\n")
for path in b"/%zz", b"/jobs.json?from=x", b"/jobs.json?state=odd", b"/summary.json?span=0", b"/job.json?id=-1":
    expect(400, get(path))
for path in b"/../../etc/passwd", b"/job.json?id=999":
    expect(404, get(path))
expect(405, GOOD.replace(b"GET", b"DELETE"))
expect(413, b"POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99999999999\r\n\r\n")
expect(413, b"GET / HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n")
expect(431, get(b"/" + b"a" * 100_000))
expect(431, GOOD[:-2] + b"Padding: x\r\n" * 1000 + b"\r\n")
assert expect(200, GOOD.replace(b"GET", b"HEAD")).endswith(b"\r\n\r\n")

dice = random.Random(11)
for _ in range(300):
    request = bytearray(get(b"/jobs.json?search=a%20b&from=1"))
    for _ in range(dice.randint(1, 3)):
        request[dice.randrange(len(request))] = dice.choice(b"%&=?: \r\n\0\xff[9")
    damaged = connect(request)
    damaged.shutdown(socket.SHUT_WR)
    assert answer(damaged)[:10] in (b"HTTP/1.1 2", b"HTTP/1.1 4"), request

# More slow visitors than are served at once keep neither a visitor nor a job waiting.
slow = [connect(GOOD[:20]) for _ in range(300)]
expect(200, GOOD)
subprocess.run(["qsub", "-sync", "y", "-o", "/dev/null", "-j", "y", "-b", "y", "true"], check=True, stdout=subprocess.DEVNULL)
assert answer(slow[-1]).startswith(b"HTTP/1.1 408 ")
