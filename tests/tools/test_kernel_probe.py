"""tests/adopted/umad_probe.c must print what Linux 6.1 printed."""

from concurrent.futures import ThreadPoolExecutor

from harness import ROOT, program

DEFECT = "rmpp_quirk_timer_lost_after_ack"


def by_case(text):
    return dict(line.split(":", 1) for line in text.splitlines())


def test_the_probe_prints_linuxs_lines(serve):
    adopted = ROOT / "tests" / "adopted"
    usual = by_case((adopted / "umad_probe.linux-6.1.txt").read_text())
    slow = by_case((adopted / "umad_probe.slow.linux-6.1.txt").read_text())
    assert (len(usual), len(slow)) == (109, 2)

    # The cases mostly wait, and each talks only to its own port, so three hosts share them.
    fabric = serve()
    shares = {"h3": [], **{host: [case] for host, case in zip(("h4", "h5"), slow, strict=True)}}
    with ThreadPoolExecutor() as pool:
        outputs = pool.map(
            lambda host: fabric.out(host, program("umad_probe"), *shares[host]), shares
        )
        seen = by_case("".join(outputs))

    # Our timer keeps firing: one retry of segment 2, then the report.
    resent = "wire=[DATA(seg=2,paylen=0) DATA(seg=2,paylen=0)]"
    ours = f" server_within_3s=ETIMEDOUT(method=0x92,len=24) {resent}"
    assert seen == {**usual, **slow, DEFECT: ours}
