"""Linux's behaviour where the kernel probe has no case."""

import fcntl
import os
import select
import signal
import socket
import struct
import subprocess
import sys
import threading

import pytest
from raw_umad import (
    ACTIVE,
    APP,
    DIRECTED,
    GET,
    GET_TABLE,
    ISSM,
    NEVER,
    PORT,
    RESPONSE,
    SA,
    SEND,
    SET,
    SUBN,
    UMAD,
    UNREGISTER,
    Agent,
    error_of,
    mad,
    own_lid,
    script,
)


@pytest.fixture
def on_host(serve):
    fabric = serve(sm="none")
    fabric.opensm("h1", "--once", "--lmc", "2").process.wait()
    return lambda function: fabric.run("h3", *script(function))


def test_addresses(on_host):
    def client():
        asker, server, lid = Agent(), Agent(APP, GET), own_lid()
        asker.send(mad(APP, GET), lid + 3, sl=5, path_bits=1, timeout=NEVER)
        request = server.receive()
        assert (request.lid, request.header[30], request.header[31]) == (lid + 1, 5, 3)
        response = mad(APP, GET | RESPONSE, request.tid)
        server.send(response, lid + 2)
        assert not asker.is_readable(), "a response must come to the path bits that asked"
        server.send(response, lid + 1)
        assert asker.receive().mad == response

        gid = socket.inet_pton(socket.AF_INET6, (PORT / "gids/0").read_text().strip())
        asker.send(mad(APP, GET, 2), lid, gid=gid, timeout=NEVER)
        request = server.receive()
        assert (request.header[32:35], request.header[36:52]) == (bytes([1, 0, 255]), gid)
        server.send(mad(APP, GET | RESPONSE, request.tid), lid)
        assert not asker.is_readable(), "a request with a GRH needs a response with one"
        assert error_of(asker.send, mad(APP, GET, 3), lid, gid=gid, gid_index=1) == "ENODATA"
        asker.send(mad(APP, GET, 4), lid, gid=gid[:15] + b"\xee")
        asker.send(mad(APP, GET, 5), lid, p_key_index=7)
        asker.send(mad(APP, GET, 6), lid, p_key_index=9999)
        assert not server.is_readable()

    on_host(client)


def test_smps_for_the_own_port(on_host):
    def client():
        def zero_hops(method, attribute):
            return mad(DIRECTED, method, 1, attribute, bytes(8) + b"\xff" * 4)

        agent = Agent(DIRECTED)
        agent.send(zero_hops(GET, 0x10), 0xFFFF)
        reply = agent.receive()
        assert (reply.lid, reply.mad[3:6], reply.mad[64:67]) == (0xFFFF, b"\x81\x80\x00", b"h3\0")
        agent.send(zero_hops(GET, 0x20), 0xFFFF, timeout=1)
        assert not agent.is_readable(0.3), "a local SMInfo without an SM yields nothing"

        manager = Agent(DIRECTED, GET)
        agent.send(zero_hops(GET, 0x10), 0xFFFF)
        agent.receive()
        assert not manager.is_readable(), "the firmware keeps what it knows"
        agent.send(zero_hops(GET, 0x20), 0xFFFF)
        assert manager.receive().mad[16:18] == b"\x00\x20"

        routed = Agent(SUBN)
        routed.send(mad(SUBN, GET, 1, 0x20), own_lid(), timeout=NEVER)
        assert routed.receive().mad[3:6] == b"\x81\x00\x0c"
        assert error_of(Agent, APP, qp=0) == "EINVAL"

    on_host(client)


def test_epoll_edges_and_issm(on_host):
    def client():
        agent, lid, edges = Agent(APP, SEND), own_lid(), select.epoll()
        edges.register(agent.fd, select.EPOLLIN | select.EPOLLET)
        for tid in range(3):
            assert edges.poll(0) == []
            agent.send(mad(APP, SEND, tid), lid)
            assert edges.poll(60) == [(agent.fd, select.EPOLLIN)]

        holder = os.open(ISSM, os.O_RDWR)
        assert error_of(edges.register, holder) == "EPERM"
        waiter = threading.Thread(target=os.open, args=(ISSM, os.O_RDWR))
        waiter.start()
        waiter.join(0.2)
        assert waiter.is_alive()
        os.close(holder)
        waiter.join()
        assert int((PORT / "cap_mask").read_text(), 16) & 2

    on_host(client)


def test_a_file_is_shared_across_exec_and_sockets(on_host):
    def client():
        agent, lid = Agent(APP, SEND), own_lid()
        for tid in (1, 2):
            agent.send(mad(APP, SEND, tid), lid)
        read_one = f"import os; print(os.read({agent.fd}, 320)[79], os.fstat({agent.fd}).st_rdev)"
        child = subprocess.check_output([sys.executable, "-c", read_one], pass_fds=[agent.fd])
        assert child.split() == [b"1", b"%d" % os.makedev(231, 0)]

        near, far = socket.socketpair()
        with open("/dev/null", "rb") as number_known_to_be_foreign:
            number_known_to_be_foreign.read()
        socket.send_fds(near, [b"x"], [agent.fd])
        copy = socket.recv_fds(far, 1, 1)[1][0]
        assert os.read(copy, 320)[79] == 2
        flags = fcntl.fcntl(copy, fcntl.F_GETFL)
        assert flags & (os.O_ACCMODE | os.O_NONBLOCK) == os.O_RDWR | os.O_NONBLOCK

        os.close(copy)
        os.dup2(near.fileno(), agent.fd)
        assert error_of(Agent, APP, SEND) is None, "dup2 over the last descriptor closes the file"
        assert os.write(agent.fd, b"plain") == 5

    on_host(client)


def test_threads_and_children_share_one_file(on_host):
    def client():
        agent, lid = Agent(APP, SEND), own_lid()
        os.set_blocking(agent.fd, True)
        results, sink = os.pipe()

        def work(first):
            for tid in range(first, first + 500):
                agent.send(mad(APP, SEND, tid), lid)
                os.write(sink, os.read(agent.fd, 320)[76:80])

        is_child = os.fork() == 0
        threads = [
            threading.Thread(target=work, args=(500 * (2 * n + is_child),)) for n in range(3)
        ]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        if is_child:
            os._exit(0)
        os.wait()
        assert sorted(struct.unpack(">3000I", os.read(results, 65536))) == list(range(3000))

    on_host(client)


def test_a_backlog_never_looks_empty(on_host):
    def client():
        server, sender, lid = Agent(SA, SEND, rmpp=1), Agent(SA, rmpp=1), own_lid()
        sizes = [300, 4032, 4033, 70_000] * 150
        for tid, size in enumerate(sizes):
            sender.send(mad(SA, SEND, tid, rest=ACTIVE + bytes([tid % 256]) * (size - 36)), lid)
        fcntl.ioctl(server.fd, UNREGISTER, struct.pack("I", server.id))
        for tid, size in enumerate(sizes):
            assert error_of(os.read, server.fd, 64 + size - 1) == "ENOSPC"
            assert os.read(server.fd, 64 + size)[120:] == bytes([tid % 256]) * (size - 56)
        assert error_of(os.read, server.fd, 320) == "EAGAIN"

    on_host(client)


def test_thousands_of_descriptors(on_host):
    def client():
        import resource

        most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
        others = [os.open("/dev/null", os.O_WRONLY) for _ in range(3000)]
        agents = [Agent() for _ in range(200)]
        assert agents[-1].fd == others[-1] + 200, "the shim keeps no descriptor of its own"
        for agent in agents:
            agent.send(mad(APP, SET), own_lid(), timeout=NEVER)
        assert {agent.receive().mad[3:6] for agent in agents} == {b"\x81\x00\x0c"}
        assert {os.write(fd, b"x") for fd in others} == {1}

    on_host(client)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_the_simulators_end_removes_the_device(serve, number):
    def client():
        queued, waiting = Agent(SA, GET_TABLE), Agent()
        queued.send(mad(SA, GET_TABLE), own_lid())
        assert queued.is_readable()
        poll, epoll = select.poll(), select.epoll()
        poll.register(queued.fd)
        epoll.register(queued.fd)
        os.set_blocking(waiting.fd, True)
        print("waiting")
        assert error_of(os.read, waiting.fd, 320) == "EIO"
        while poll.poll(0) != [(queued.fd, select.POLLERR)]:
            os.sched_yield()  # The connections close one after the other.
        assert epoll.poll(0) == [(queued.fd, select.EPOLLERR)]
        assert error_of(os.read, queued.fd, 320) == "EIO"
        assert error_of(queued.send, mad(SA, SEND), 1) == "EIO"
        assert error_of(Agent, fd=queued.fd) == "EPIPE"
        assert error_of(fcntl.ioctl, queued.fd, UNREGISTER, bytes(4)) == "EINVAL"
        assert error_of(os.open, UMAD, os.O_RDWR) in ("ENODEV", "ENOENT")

    fabric = serve()
    process = fabric.spawn("h3", *script(client), stderr=subprocess.PIPE)
    assert process.stdout.readline() == "waiting\n"
    fabric.server.send_signal(number)
    assert process.wait(60) == 0, process.stderr.read()
    assert process.stderr.read().count("or the simulator has ended\n") == 1
