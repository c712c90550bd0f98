"""Lists what docs/command.md calls public, as facts that an addition leaves true.

A release records its own: IBTWIN_BUILD=BUILD python tests/surface.py > tests/fixtures/surface-V.txt
"""

import inspect
import json
import re
import sys

from console import ask, ctl, set_attribute
from harness import BUILD, IBTWIN, ROOT, SHIM, Served, ibtwin, wait_until

# Each control command at least once, in a state in which its lists have entries.
SESSION = """
status; nodes; node leaf0; node host0; port host0; links; table leaf0; wait; route host0 host3
reachable host0 host3; lid-route 1 2; counters host0; dump; sysfs host0; draw; report; help
trace-start trace.jsonl; capture-start all.pcap; export host0 copy; unexport copy
agent-open host0 directed; agent-send 1 {mad} --timeout-ms 1000; agent-receive 1 --timeout 60
agent-close 1; trace; trace-stop; capture-stop; skip-timeouts off; report page.html
unplug host3; plug host3; flap host3 --period 999; degrade host2 --width 1; repair host2
power-off host1; power-on host1; reboot host1; remove-adapter host1; insert-adapter host1
add-node one; add-node two; connect one two; disconnect one; remove-node two
set-guid one 0x77; duplicate-guid one host1; silence one; omit one --class performance
drop --method Send; delay 1 --method Send; duplicate --method Send; reorder --method Send
respond busy --method Send; set-counter one symbol_error 1; grow-counter one symbol_error 1
traffic host0 host1 1; link-errors host2 1; fail-call one read EIO; fail-file one lid EIO
set-lid one 99; set-port-guid one 0x99; clear-port one; set-field one PortCounters.PortRcvErrors 1
faults; events; recap; snapshot saved.json; undo all
sm-start host0; sms; sm-log; sm-reload; sm-freeze; sm-thaw; sm-stop; sm-start host1; sm-kill
"""
GET_NODE_INFO = ("01810101" + "00" * 11 + "01" + "0011" + "00" * 14 + "ff" * 4).ljust(512, "0")


def subcommands(*words):
    text = ibtwin(*words, "--help").stdout
    name = " ".join(("ibtwin", *words))
    yield name
    # Versions of CLI11 lay their help out differently.
    for flags, kind in re.findall(r"^ {2,10}(-[\w-]+(?:, *-[\w-]+)?) ?(\S*)", text, re.M):
        for flag in re.split(", *", flags):
            yield f"{name} {flag}"
            for choices in re.findall(r"{(.*)}", kind):
                yield from (f"{name} {flag} {choice}" for choice in choices.split(","))
    for each in re.findall(r"^  ([a-z-]+) ", text.lower().partition("subcommands:")[2], re.M):
        yield from subcommands(*words, each)


def control_commands(fabric):
    names = re.findall(r"^([a-z-]+) {2,}", ctl(fabric, "help").stdout, re.M)
    helps = ctl(fabric, input="".join(f"help {name}\n" for name in names)).stdout
    for name in names:
        usage = re.search(rf"^{name}(?: [A-Z\[].*)?$", helps, re.M)[0]
        yield from (f"ctl {name} {flag}" for flag in re.findall(r"\[(--[\w-]+|-- \w+)", usage))
        by_position = re.sub(r" \[--.*?]", "", usage).split()[1:]
        required = sum(not word.startswith("[") for word in by_position)
        for count in range(required, len(by_position) + 1):
            # `help` takes its argument under this name too, which test_surface.py tries.
            words = ["_" if name == "help" else word.strip("[]") for word in by_position[:count]]
            yield " ".join(("ctl", name, *words))


def keys(place, value):
    yield place
    if isinstance(value, dict):
        # The paths of sysfs are data.
        for key in (key for key in value if "/" not in key):
            yield from keys(f"{place}.{key}", value[key])
    elif isinstance(value, list):
        for each in value:
            yield from keys(f"{place}[]", each)


def results(fabric):
    def of(*words, **options):
        return keys(f"json ctl {words[0]} ", ask(fabric, *words, **options))

    fabric.run("host0", "smpquery", "-t", 10, "-D", "nodeinfo", "0,1,99", check=False)
    yield from of("findings")
    client = fabric.spawn("host0", "sh", "-c", "exec 3<>/dev/infiniband/umad0; cat")
    wait_until(lambda: ask(fabric, "attached"), "a program to attach")
    yield from of("attached")
    client.communicate()
    for line in re.split(r"; |\n", SESSION.format(mad=GET_NODE_INFO).strip()):
        yield from of(*line.split())


def check_results():
    with Served("ring:switches=6,hosts_per_switch=1", "none") as fabric:
        # Up/down routes take detours. Those of minhop then make a credit loop.
        (fabric.directory / "root").write_text(ask(fabric, "node", "switch0")["guid"])
        for options in (("-R", "updn", "-a", fabric.directory / "root"), ("-R", "minhop", "-r")):
            fabric.opensm("host0", "--once", *options, wait=False).process.wait()
            yield from keys("json ctl check ", ask(fabric, "check", "--sl", 0, check=False))
        # All LIDs go round the ring, on a lane that is not operational. A group has one branch.
        for number in range(6):
            set_attribute(fabric, f"switch{number}", 0x17, 1 << 16 | 1 << 17, [0xEE])
        set_attribute(fabric, "switch0", 0x1B, 0, [0, 0b1110])
        yield from keys("json ctl check ", ask(fabric, "check", "--sl", 0, check=False))
        for number in range(6):
            set_attribute(fabric, f"switch{number}", 0x19, 0, [2] * 64)
        yield from keys("json ctl check ", ask(fabric, "check", "--sl", 0, check=False))


def file_results():
    for source in (ROOT / "tests/fixtures/lab-v1.json", "ring", "mixed-rates"):
        yield from keys(
            "json topo info ", json.loads(ibtwin("topo", "info", "--json", source).stdout)
        )
        text = ibtwin("topo", "convert", "--to", "json", source).stdout
        yield from keys("json topo convert ", json.loads(text))


def signature(name, function):
    parameters = list(inspect.signature(function).parameters.values())
    by_position = [each for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]
    # A new parameter without a default would break every call.
    yield f"{name} needs {sum(p.default is p.empty for p in parameters if p.kind in (0, 1, 3))}"
    for each in parameters:
        default = "" if each.default is each.empty else f" = {each.default!r}"
        if each in by_position:
            label = "_" if each.kind == each.POSITIONAL_ONLY else each.name
            yield f"{name}({by_position.index(each)}: {label}{default})"
        else:
            stars = {each.VAR_POSITIONAL: "*", each.VAR_KEYWORD: "**"}
            yield f"{name}({stars.get(each.kind, each.name + default)})"


def python_names():
    sys.path.insert(0, str(BUILD / "python"))
    import ibtwin as package
    from ibtwin import checks

    results = [
        "Unreachable",
        "ForwardingLoop",
        "CreditLoop",
        "Channel",
        "BrokenTree",
        "LongerPath",
        "LinkLoad",
    ]
    public = {name: getattr(package, name) for name in package.__all__}
    for name, thing in (public | {name: getattr(checks, name) for name in results}).items():
        yield f"python {name}"
        if inspect.isfunction(thing) or name in ("Fabric", "Mad", "Topology"):
            yield from signature(f"python {name}", thing)
        if not inspect.isclass(thing) or issubclass(thing, Exception):
            continue
        for member in {*dir(thing), *getattr(thing, "__dataclass_fields__", ())}:
            if member.startswith("_"):
                continue
            yield f"python {name}.{member}"
            if inspect.isroutine(method := getattr(thing, member, None)):
                yield from signature(f"python {name}.{member}", method)
    plugin = (BUILD / "python/ibtwin/pytest_plugin.py").read_text()
    yield from (f"pytest {flag}" for flag in re.findall(r'addoption\(\s*"([\w-]+)', plugin))


def variables():
    for path in (IBTWIN, SHIM):
        for name in re.findall(rb"(IBTWIN_[A-Z_]+|TMPDIR)\0", path.read_bytes()):
            yield f"variable {name.decode()}"


def surface():
    facts = {*subcommands(), *file_results(), *check_results(), *python_names(), *variables()}
    with Served("fat-tree:leaves=2,spines=2,hosts_per_leaf=2", "builtin") as fabric:
        facts |= {*control_commands(fabric), *results(fabric)}
    return {fact.strip() for fact in facts}


if __name__ == "__main__":
    print("\n".join(sorted(surface())))
