# SPDX-License-Identifier: GPL-2.0
"""export --format otlp, and what the stores of profiles need of pprof."""

from otlp_format import otlp_stacks, read_otlp
from pushing import CONTAINER, IN_POD, POD, SERVICES
from view_formats import Pprof
from viewing import HOSTILE, ViewTest, hostile_recording

MS = 1000000
GAP = "[truncated: max_depth]"


def chain(prefix, count):
    return tuple(f"{prefix}{n}" for n in range(count))


class StoreExports(ViewTest):
    def otlp(self, options=""):
        return read_otlp(self.output(f"export -f otlp {options}"))

    def test_otlp_has_a_resource_for_each_cgroup(self):
        self.record(SERVICES)
        profiles = self.otlp("--label team=a --label team=b=c --label os.type=")
        host = {"host.name": "web7", "host.arch": "arm64", "os.version": "6.12.0", "team": "b=c"}
        softirq, idle, lost, throttled, pod, cart, shop = profiles
        self.assertEqual(idle["resource"], host | {"service.name": "unknown_service"})
        self.assertEqual(shop["resource"], host | {
            "service.name": "shop", "systemd.unit.name": "shop.service",
            "process.linux.cgroup": "0::/system.slice/shop.service"})
        self.assertEqual((pod["resource"]["container.id"], pod["resource"]["k8s.pod.uid"]),
                         (CONTAINER, POD))
        self.assertEqual([cart[key] for key in ("type", "unit", "period", "time", "duration")],
                         ["cpu", "nanoseconds", MS, 1700000000 * 10**9, 46 * MS])
        self.assertEqual([each["samples"][0]["attributes"] for each in (cart, idle)],
                         [{"process.pid": 200, "thread.id": 201, "thread.name": "app"},
                          {"process.pid": 0, "thread.id": 0, "thread.name": "swapper"}])
        self.assertEqual(shop["attributes"], {"stackwell.samples": 30})
        self.assertEqual([[(each["type"], each["build_id"]) for each in sample["frames"][:3]]
                          for sample in shop["samples"]],
                         [[("kernel", None)] * 2 + [("native", "aabbccdd")],
                          [("cpython", None), ("native", None)]])
        self.assertEqual(otlp_stacks([pod]), {("app", "[broken: bad frame]", "lonely"): 3 * MS})
        self.assertEqual((otlp_stacks([softirq]).total(), otlp_stacks([idle], "idle")),
                         (4 * MS, {("swapper", "do_idle"): 2 * MS}))
        self.assertEqual(otlp_stacks([lost], "lost_samples"),
                         {("", "[lost: ring full]"): 3, ("", "[lost: CPU budget]"): 4})
        self.assertEqual(otlp_stacks([throttled], "throttlings").total(), 2)
        self.assertEqual(len({each["id"] for each in profiles}), len(profiles))

    def test_recordings_of_two_hosts_name_neither(self):
        self.record("property host a\nproperty kernel 6.1\nsample user=f", "a")
        self.record("property host b\nproperty kernel 6.1\nsample user=f", "b")
        self.assertEqual(self.otlp("-i a -i b")[0]["resource"], {
            "service.name": "unknown_service", "os.type": "linux", "os.version": "6.1"})

    def test_names_stay_text(self):
        self.record(hostile_recording())
        self.assertEqual({stack[-1] for stack in otlp_stacks(self.otlp())}, set(HOSTILE.values()))

    def test_recursion_has_one_name_whatever_its_counts(self):
        self.record("sample user=main;sort*12;a,b*5000;leaf\nsample user=main;sort*3;a,b*7;leaf")
        expected = {("app", "main", "sort xN", "(a > b) xN", "leaf"): 2 * MS}
        request = self.output("export -f otlp")
        self.assertEqual(otlp_stacks(read_otlp(request)), expected)
        self.assertIn(b"(a > b) x7-5000", request)
        self.assertEqual(Pprof(self.output("export -f pprof --for-store")).stacks(1), expected)

    def test_deep_stacks_lose_their_middle_and_keep_their_marks(self):
        user, kernel = chain("u", 1200), chain("k", 20)
        self.record(f"sample user={';'.join(user)}\nsample user={';'.join(user[:12])}\n"
                    f"sample user={';'.join(user[:20])} user_end=6 "
                    f"kernel={';'.join(kernel)} kernel_end=15")
        self.assertIn(("app", *user[:500], GAP, *user[-499:]), otlp_stacks(self.otlp()))
        expected = {("app", *user[:6], GAP, *user[-5:]): MS, ("app", *user[:12]): MS,
                    ("app", "[broken: bad frame]", *user[:5], GAP, "[truncated: kernel limit]", GAP,
                     *kernel[-3:]): MS}
        self.assertEqual(otlp_stacks(self.otlp("--max-depth 12")), expected)
        self.assertEqual(Pprof(self.output("export -f pprof --max-depth 12")).stacks(1), expected)

    def test_pprof_has_labels_for_services(self):
        self.record(SERVICES)
        pprof = Pprof(self.output("export -f pprof"))
        self.assertEqual([pprof.labels(pprof.samples[n]) for n in (4, 5)], [
            {"comm": "swapper", "pid": 0, "tid": 0},
            {"comm": "app", "pid": 300, "tid": 300, "cgroup": IN_POD, "container_id": CONTAINER,
             "pod_uid": POD, "systemd_unit": f"cri-containerd-{CONTAINER}.scope"}])

    def test_pprof_is_respelled_only_for_a_store(self):
        self.record("event page-faults:u\nsample user=main\nthread 0 0 swapper\nsample kernel=a")
        for options, kind, pids in (("", "page-faults:u", [100, 0]),
                                    ("--for-store", "page_faults_u", ["100"])):
            pprof = Pprof(self.output(f"export -f pprof {options}"))
            self.assertEqual(pprof.types[1][0], kind)
            self.assertEqual([pprof.labels(sample)["pid"] for sample in pprof.samples], pids)

    def test_options_of_other_formats_are_refused(self):
        self.assert_refused("export -f folded --max-depth 100", "--max-depth is for otlp and pprof")
        self.assert_refused("export -f pprof --label a=b", "--label is for otlp")
        self.assert_refused("export -f otlp --label a", "--label takes KEY=VALUE")
