"""The preload library under real programs."""

import os
import re
import subprocess
import sys

import pytest
from harness import ROOT, SHIM, call, fields, ibtwin, program

DEVICE = "/sys/class/infiniband/mlx5_0"
TARGET = "/sys/devices/pci1b00:00/1b00:00:01.0/1b00:01:00.0/infiniband/mlx5_0"


def symbols(binary, which):
    lines = call("nm", "-D", which, binary).stdout.splitlines()
    return {line.split()[-1].split("@")[0] for line in lines}


def test_it_depends_on_libc_alone():
    needed = re.findall(r"NEEDED.*\[(.*)\]", call("readelf", "-d", SHIM).stdout)
    assert [name for name in needed if not name.startswith("ld-linux")] == ["libc.so.6"]


def test_it_exports_nothing_but_libcs_names():
    libc = re.search(r"libc.so.6 => (\S+)", call("ldd", SHIM).stdout)[1]
    assert symbols(SHIM, "--defined-only") - symbols(libc, "--defined-only") == {
        "__asan_default_options"
    }


def test_it_wraps_every_import_that_could_reach_a_device():
    families = (
        "f?open|openat|freopen|[lf]?x?stat|fx?statat|statx|e?access|faccessat|readlink|readlinkat|"
        "realpath|chdir|getcwd|opendir|fdopendir|readdir|scandir|glob|nftw|p?read|readv|writev?|"
        "ioctl|fcntl|dup[23]?|p?poll|p?select|epoll_(ctl|p?wait)|l?getxattr"
    )
    relevant = re.compile(rf"(__)?({families})(64)?(_2|_chk)?")
    libraries = re.findall(
        r"=> (\S*lib(?:ib|osm)\S*)",
        call("ldd", "/usr/sbin/opensm", "/usr/sbin/ibnetdiscover").stdout,
    )
    clients = ["/usr/sbin/opensm", "/usr/bin/perl", sys.executable, *libraries]
    clients += [f"/bin/{name}" for name in ("cat", "ls", "find", "grep", "dash", "bash")]
    imports = {
        name for client in clients for name in symbols(client, "-u") if relevant.fullmatch(name)
    }
    assert len(imports) > 35
    assert imports - symbols(SHIM, "--defined-only") == set()


def test_each_call_works_as_the_first_of_its_process(serve):
    script = 'for name in $("$0"); do "$0" $name && echo ok || echo $name; done'
    lines = serve(sm="none").out("h3", "sh", "-c", script, program("first_call")).split()
    assert lines == ["ok"] * 50


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("cat $D/ports/1/state", "4: ACTIVE"),
        ("cd $D/ports && cd 1 && pwd && /bin/pwd", f"{DEVICE}/ports/1 {TARGET}/ports/1"),
        ("cd $D/ports/1 && cat ../1/rate", "100 Gb/sec (4X EDR)"),
        ("cd /sys/class && cat infiniband_mad/umad0//ibdev", "mlx5_0"),
        ("cd /dev/infiniband && ls -d ../null *", "../null issm0 rdma_cm umad0 uverbs0"),
        (
            "echo /sys/class/infini*",
            "/sys/class/infiniband /sys/class/infiniband_mad /sys/class/infiniband_verbs",
        ),
        (
            "find /dev/infiniband -type c | sort",
            " ".join(
                f"/dev/infiniband/{each}" for each in ("issm0", "rdma_cm", "umad0", "uverbs0")
            ),
        ),
        ("find $D/ -name '*_guid' | wc -l", "2"),
        ("grep -rl --exclude-dir=gid_attrs LinkUp $D/", f"{DEVICE}/ports/1/phys_state"),
        ("stat -c '%s %a' $D/node_desc $D/fw_ver", "4096 644 4096 444"),
        ("read -r line <$D/node_type; echo $line; awk 1 <$D/node_desc", "1: CA h3"),
        ("cp $D/node_guid copy$$ && cat copy$$", "0000:0000:0010:0005"),
        ("test -c /dev/infiniband/umad0 -a ! -e /dev/infiniband/umad1 && echo yes", "yes"),
        ("(echo 1 >$D/ports/1/lid) 2>&1 | grep -o 'Permission denied'", "Permission denied"),
        ("mkdir -p a$$/infiniband && echo mine >a$$/infiniband/x && cat a$$/*/x", "mine"),
        (
            'perl -e "open F, q($D/node_desc); print <F>, glob q($D/ports/*)"',
            f"h3 {DEVICE}/ports/1",
        ),
    ],
)
@pytest.mark.parametrize("shell", ["dash", "bash"])
def test_shells_and_their_tools(two_level, shell, script, expected):
    done = two_level.run("h3", shell, "-c", f"D={DEVICE}; {script}")
    assert (" ".join(done.stdout.split()), done.stderr) == (expected, "")


def test_python_sees_live_values_through_a_file_that_it_keeps_open(serve):
    script = f"""
import os, subprocess
assert os.listdir("/sys/class/infiniband") == ["mlx5_0"]
with open("{DEVICE}/ports/1/state") as state:
    print(state.read(), end="")
    subprocess.run(["opensm", "--once", "-f", "log"], check=True, capture_output=True)
    print(os.pread(state.fileno(), 99, 0).decode(), end="")
    state.seek(0)
    print(state.read(), end="")
"""
    fabric = serve(sm="none")
    folders = dict.fromkeys(("OSM_CACHE_DIR", "OSM_TMP_DIR"), str(fabric.directory))
    shown = fabric.out("h3", sys.executable, "-c", script, env={**os.environ, **folders})
    assert shown.splitlines() == ["2: INIT", "4: ACTIVE", "4: ACTIVE"]


@pytest.mark.parametrize("shell", ["dash", "bash"])
def test_writing_node_desc_renames_the_node(serve, shell):
    fabric = serve(sm="none")
    script = f"printf 'new name' >{DEVICE}/node_desc; cat {DEVICE}/node_desc"
    assert fabric.out("h3", shell, "-c", script) == "new name\n"
    assert fields(fabric.out("h1", "smpquery", "-D", "nodedesc", "0,1,3")) == {
        "Node Description": "new name"
    }


OTHER_PRELOAD = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
int open(const char* path, int flags, int mode) {
  fprintf(stderr, "saw %s\\n", path);
  return ((int (*)(const char*, int, int))dlsym(RTLD_NEXT, "open"))(path, flags, mode);
}
"""


def test_beside_another_preload(two_level, tmp_path):
    call("cc", "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / "other.so", input=OTHER_PRELOAD)
    done = two_level.run(
        "h3", "sminfo", env={**os.environ, "LD_PRELOAD": str(tmp_path / "other.so")}
    )
    assert "SMINFO_MASTER" in done.stdout
    assert "saw /dev/infiniband/umad0" in done.stderr


@pytest.mark.unsanitized("two runtimes cannot share `ibtwin exec`")
@pytest.mark.parametrize("preloaded", [False, True])
def test_under_address_sanitizer(two_level, tmp_path, preloaded):
    source = ROOT / "tests" / "adopted" / "madrate.c"
    call("gcc", "-fsanitize=address", source, "-libumad", "-o", tmp_path / "client")
    runtime = call("gcc", "-print-file-name=libasan.so").stdout.strip() if preloaded else ""
    environment = {**os.environ, "LD_PRELOAD": runtime, "ASAN_OPTIONS": "detect_leaks=0"}
    done = two_level.run("h3", tmp_path / "client", 1000, 4, 1, env=environment)
    assert (float(done.stdout) > 0, done.stderr) == (True, "")


SHORT_BUFFER = """
#include <infiniband/umad.h>
#include <stdlib.h>
#include <string.h>
int main(void) {
  int fd = umad_open_port(0, 0), id = umad_register(fd, 0x81, 1, 0, 0), size = 256;
  unsigned char *request = calloc(1, umad_size() + 256), *mad = umad_get_mad(request);
  mad[0] = mad[2] = mad[3] = mad[15] = 1, mad[1] = 0x81, mad[17] = 0x11;
  memset(mad + 32, 0xff, 4);
  umad_set_addr(request, 0xffff, 0, 0, 0);
  umad_send(fd, id, request, 256, 1000, 0);
  return umad_recv(fd, malloc(256), &size, -1);  /* It lacks room for the header. */
}
"""


@pytest.mark.unsanitized("two runtimes cannot share `ibtwin exec`")
def test_address_sanitizer_sees_a_read_into_a_short_buffer(two_level, tmp_path):
    client = tmp_path / "client"
    call("gcc", "-fsanitize=address", "-xc", "-", "-libumad", "-o", client, input=SHORT_BUFFER)
    report = two_level.run("h3", client, check=False).stderr
    assert "heap-buffer-overflow" in report and "WRITE of size 320" in report


def test_valgrind_has_nothing_to_say(two_level):
    done = two_level.run("h3", "valgrind", "-q", program("madrate"), 100, 4, 1)
    assert (float(done.stdout) > 0, done.stderr) == (True, "")


def test_a_change_between_an_open_and_the_first_read_shows(serve):
    script = f"""
import os
for name in ("state", "pkeys/1", "lid"):
    open("{DEVICE}/ports/1/" + name).read()
    fd = os.open("{DEVICE}/ports/1/" + name, os.O_RDONLY)
    print(flush=True)
    input()
    try:
        print(os.read(fd, 99).decode(), end="", flush=True)
    except OSError as error:
        print(error.strerror)
"""

    def read_after(change):
        assert client.stdout.readline() == "\n"
        change()
        client.stdin.write("\n")
        client.stdin.flush()
        return client.stdout.readline()

    fabric = serve(sm="none")
    partitions = fabric.directory / "partitions"
    partitions.write_text("Default=0x7fff : ALL=full; a=0x11 : ALL=full;\n")

    def set_partitions():
        ibtwin("ctl", "--socket", fabric.socket, "plug", "h3:1")
        fabric.opensm("h1", "--once", "-P", partitions).process.wait()

    def kill():
        fabric.server.kill()
        fabric.server.wait()

    client = fabric.spawn("h3", sys.executable, "-c", script, stderr=subprocess.DEVNULL)
    assert (
        read_after(lambda: ibtwin("ctl", "--socket", fabric.socket, "unplug", "h3:1"))
        == "1: DOWN\n"
    )
    assert read_after(set_partitions) == "0x8011\n"
    assert read_after(kill) == "No such device\n"


def test_adapters_are_listed_in_the_order_of_their_numbers(serve):
    numbers = [10, 2, 0, 11, 1, 7, 3]
    net = 'Switch 8 "s"\n'
    net += "".join(f'[{port}] "big mlx5_{n}"[1]\n' for port, n in enumerate(numbers, 1))
    for port, number in enumerate(numbers, 1):
        net += f'\nHca 1 "big mlx5_{number}"\n[1] "s"[{port}]\n'
    fabric = serve(net)
    names = [f"mlx5_{number}" for number in sorted(numbers)]
    assert fabric.out("big", "ls", "-f", "/sys/class/infiniband").split() == [".", "..", *names]
    twice = "opendir D, '/sys/class/infiniband'; readdir D for 1..4; rewinddir D; print readdir D"
    assert fabric.out("big", "perl", "-e", twice) == "..." + "".join(names)
    default = fields(fabric.out("big", "smpquery", "-D", "nodedesc", "0"))
    assert default == {"Node Description": "big mlx5_0"}


def test_libibumad_sees_each_p_key_as_it_is_now(serve):
    script = """
import ctypes, struct
library, port = ctypes.CDLL("libibumad.so.3"), ctypes.create_string_buffer(256)
while input():
    error = library.umad_get_port(b"mlx5_0", 1, port)
    count, place = struct.unpack_from("IP", port, 72)
    keys = [] if error else (ctypes.c_uint16 * count).from_address(place)
    print(error, len(keys), [hex(key) for key in keys if key & 0x7fff], flush=True)
"""

    def look():
        client.stdin.write("look\n")
        client.stdin.flush()
        return client.stdout.readline()

    fabric = serve(sm="none")
    client = fabric.spawn("h3", sys.executable, "-c", script, stderr=subprocess.DEVNULL)
    assert look() == "0 128 ['0xffff']\n"
    partitions = fabric.directory / "partitions"
    partitions.write_text("Default=0x7fff : ALL=full; a=0x11 : ALL=full; b=0x22 : ALL=limited;\n")
    fabric.opensm("h1", "--once", "-P", partitions).process.wait()
    assert look() == "0 128 ['0xffff', '0x8011', '0x22']\n"
    ibtwin("ctl", "--socket", fabric.socket, "fail-file", "h3", "pkeys/77", "EIO")
    assert look() == "-5 0 []\n"
