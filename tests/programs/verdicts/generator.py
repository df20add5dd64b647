"""generator.py SEED: prints a small program that is healthy, or has one known leak.

A leak can be told from the trace alone: it holds 6 MiB or more and lasts until its loop ends, while
each cache is full by half way. A leaking program prints the bytes that really stayed.
"""

import contextlib
import math
import random
import sys

from generator_memory import MEMORIES, Source
from generator_plan import REQUESTS_PER_STRANDED, draw_plan

LEAK, HELPER = "  # Leaks.", "  # Serves several callers."
OPTIMIZERS = ("SGD(weights, 0.1)", "SGD(weights, 0.1, 0.9)", "Adam(weights)", "AdamW(weights)")


def nothing():
    pass


class Program:
    def __init__(self, seed):
        self.seed, self.plan = seed, draw_plan(seed)
        self.rng = random.Random(f"details {seed}")
        self.source = Source()
        self.add, self.block = self.source.add, self.source.block
        self.memory = MEMORIES[self.plan.memory](self.source, self.plan)
        self.batch = self.size(32, 2048)
        self.site = self.draw_site()
        self.write()

    @property
    def text(self):
        return "\n".join(self.source.lines) + "\n"

    def truth(self):
        """All but the bytes, which only the running program knows."""
        if not self.plan.leaking:
            return None
        shared = self.has("helper") and self.plan.leak != "cat"
        return {
            "kind": self.plan.leak,
            "line": self.source.line_of(LEAK),
            "helper_line": self.source.line_of(HELPER) if shared else None,
            "turns": self.plan.leaking_turns,
        }

    def has(self, extra):
        return extra in self.plan.extras

    def chance(self, probability):
        return self.rng.random() < probability

    def rows(self, low, high):
        return round(math.exp(self.rng.uniform(math.log(low), math.log(high))))

    def around(self, rows, varies):
        return f"rng.randint({rows // 2 + 1}, {rows * 3 // 2 + 1})" if varies else rows

    def size(self, low, high):
        return self.around(self.rows(low, high), self.has("random_sizes") and self.chance(0.7))

    def allocate(self, name, rows, comment="", shared=None):
        if self.has("helper") and (self.chance(0.5) if shared is None else shared):
            self.add(f"{name} = make({rows}){comment}")
        else:
            self.memory.allocate(name, rows, comment)

    def temporary(self, name, **options):
        self.allocate(name, self.size(4, 4096), **options)
        self.memory.free(name)

    # The leak

    def draw_site(self):
        """Where the leak is, or where its healthy twin allocates."""
        plan = self.plan
        if plan.leak == "epoch":
            return "validation" if plan.validation_steps and self.chance(0.6) else "epoch"
        if plan.leak in ("second", "rare"):
            return plan.leak
        # With nothing to tell the steps, a leak in each layer could as well be given by the layer.
        by_layer = plan.signal != "none" and plan.memory != "module" and plan.leak != "cat"
        return "layer" if by_layer and self.chance(0.2) else self.rng.choice(["before", "after"])

    def leak_rows(self):
        plan = self.plan
        per_turn = {"validation": plan.validation_steps, "epoch": 1, "second": 1}.get(
            self.site, plan.accumulation * (plan.layers if self.site == "layer" else 1)
        )
        # The allocator may round one large block up by 1 MiB, which must not blur the rate.
        total = self.rows(24 << 10, 96 << 10) if plan.leak == "cat" else self.rows(8 << 10, 1 << 19)
        blocks = plan.leaking_turns * per_turn
        varies = self.has("random_sizes") and blocks >= 24
        return self.around(math.ceil(total / blocks), varies)

    def leak_at(self, site):
        plan = self.plan
        if site != self.site:
            return
        rows = self.leak_rows()
        if plan.leaking and plan.leak == "cat":
            with self.block("with lock", when=plan.loop == "workers"):
                self.memory.extend(rows, LEAK)
            return
        # A late leak comes from a line that was healthy so far, or from one that had not yet run.
        begun = f"if step >= {plan.first_leaking_step}"
        new_line = plan.leak == "late" and self.chance(0.4)
        with self.block(begun, when=new_line):
            self.allocate("result", rows, LEAK if plan.leaking else "", shared=True)
            if not plan.leaking:
                self.memory.let_go("result")
            elif plan.leak == "late" and not new_line:
                self.add(f"{begun}:", "    kept.append(result)")
                with self.block("else"):
                    self.memory.free("result")
            else:
                self.add("kept.append(result)")

    def draw_aborted(self):
        """Requests at random, with no gap so long that the leak would seem to start or stop."""
        steps = self.plan.steps
        while True:
            aborted = sorted(self.rng.sample(range(steps), steps // REQUESTS_PER_STRANDED))
            if max(b - a for a, b in zip([0, *aborted], [*aborted, steps])) < steps / 6:
                return set(aborted)

    # What healthy programs do too

    def draw_keys(self, count, distinct_by_half_way):
        """A key for each step, out of `count`."""
        while True:
            keys = [self.rng.randrange(count) for _ in range(self.plan.total_steps)]
            if len(set(keys[: len(keys) // 2])) >= distinct_by_half_way:
                return keys

    def keyed_cache(self):
        count = self.rng.randint(3, max(4, self.plan.total_steps // 10))
        self.add(f"key = {tuple(self.draw_keys(count, count))}[step]")
        with self.block("if key not in by_key"):
            self.allocate("entry", self.size(128, 4096))
            self.add("by_key[key] = entry")

    def fifo_cache(self):
        capacity = self.rng.randint(2, self.plan.total_steps * 2 // 5)
        self.allocate("entry", self.size(64, 2048))
        self.add("recent.append(entry)")
        with self.block(f"if len(recent) > {capacity}"):
            self.memory.discard("recent.popleft()")

    def lru_cache(self):
        capacity = self.rng.randint(3, self.plan.total_steps // 4)
        keys = self.draw_keys(capacity * self.rng.randint(2, 4), capacity + 1)
        self.add(f"key = {tuple(keys)}[step]")
        with self.block("if key not in lru"):
            self.allocate("entry", self.size(128, 4096))
            self.add("lru[key] = entry")
        self.add("lru.move_to_end(key)")
        with self.block(f"if len(lru) > {capacity}"):
            self.memory.discard("lru.pop(next(iter(lru)))")

    def warm_up(self):
        with self.block(f"if step < {self.rng.randint(1, 5)}"):
            self.allocate("workspace", self.size(512, 16384))
            self.add("workspaces.append(workspace)")

    def temporaries(self):
        self.add("scratch = []")
        with self.block(f"for _ in range(rng.randint(0, {self.rng.randint(2, 6)}))"):
            self.allocate("part", self.size(4, 2048))
            self.add("scratch.append(part)")
        self.memory.clear("scratch")

    def random_branch(self):
        with self.block(f"if rng.random() < {self.rng.choice([0.03, 0.1, 0.3, 0.5])}"):
            self.temporary("sample")

    def periodic_branch(self):
        with self.block(f"if step % {self.rng.choice([2, 5, 10, 16, 25])} == 0"):
            self.allocate("logged", self.size(1, 4096))
            self.memory.let_go("logged")

    def epoch_list(self):
        self.allocate("output", self.size(64, 2048))
        self.add("outputs.append(output)")

    def helper(self):
        self.temporary("staging", shared=True)

    def side_work(self):
        caches = [self.keyed_cache, self.fifo_cache, self.lru_cache]
        others = [self.warm_up, self.temporaries, self.random_branch, self.periodic_branch]
        parts = [*caches, *others, self.epoch_list, self.helper]
        self.rng.shuffle(parts)
        for part in parts:
            if self.has(part.__name__):
                with self.block("with lock", when=part in caches and self.plan.loop == "workers"):
                    part()

    def preload(self):
        count = self.rng.randint(6, min(48, self.plan.total_steps // 3))
        converts = self.chance(0.3)
        self.add("dataset = []")
        with self.block(f"for _ in range({count})"):
            if converts:
                self.allocate("raw", self.size(256, 4096))
            self.allocate("shard", self.size(256, 4096))
            self.add("dataset.append(shard)")
            if converts:
                self.memory.free("raw")

    def start_thread(self, function, count=1):
        with self.block(f"for _ in range({count})", when=count > 1):
            self.add(f"threads.append(threading.Thread(target={function}))", "threads[-1].start()")

    def monitor(self):
        period = self.rng.choice([0.001, 0.003, 0.01])
        with self.block("def monitor()"), self.block(f"while not stop.wait({period})"):
            self.temporary("probe")
        self.add("watcher = threading.Thread(target=monitor, daemon=True)", "watcher.start()")

    def prefetch(self):
        count = self.plan.total_steps * self.plan.accumulation
        self.add(f"batches = queue.Queue({self.rng.randint(1, 6)})")
        with self.block("def prefetch()"), self.block(f"for _ in range({count})"):
            self.allocate("batch", self.batch)
            self.add("batches.put(batch)")
        self.start_thread("prefetch")

    # Loops

    @contextlib.contextmanager
    def turn(self, name, told=True):
        if told and self.plan.signal == "mark":
            self.add(f'vramtrace.mark("{name}")')
        in_region = told and self.plan.signal == "region"
        with self.block(f'with vramtrace.region("{name}")', when=in_region):
            yield

    def build_model(self):
        self.memory.build_model()
        if self.plan.signal == "optimizer":
            self.add(f"optimizer = torch.optim.{self.rng.choice(OPTIMIZERS)}")

    def step(self):
        plan = self.plan
        with self.block(f"for _ in range({plan.accumulation})", when=plan.accumulation > 1):
            if self.has("prefetch"):
                self.add("x = batches.get()")
            else:
                self.allocate("x", self.batch)
            self.leak_at("before")
            self.memory.run_model(True, lambda: self.leak_at("layer"))
            self.leak_at("after")
        if plan.signal == "optimizer":
            self.add("optimizer.step()", "optimizer.zero_grad()")
        self.side_work()

    def inference(self, site, steps, told):
        with self.block(f"for _ in range({steps})"), self.turn(site, told):
            self.allocate("x", self.batch)
            self.memory.run_model(False, nothing)
            self.leak_at(site)

    def steps(self):
        with self.block(f"for step in range({self.plan.steps})"), self.turn("step"):
            self.step()

    def epochs(self):
        plan, clears_first = self.plan, self.chance(0.5)
        with self.block(f"for epoch in range({plan.epochs})"):
            if plan.loop == "folds":
                self.build_model()
            if self.has("epoch_list") and clears_first:
                self.memory.clear("outputs")
            header = f"for step in range(epoch * {plan.steps}, (epoch + 1) * {plan.steps})"
            with self.block(header), self.turn("step"):
                self.step()
            if plan.validation_steps:
                self.inference("validation", plan.validation_steps, told=False)
            self.leak_at("epoch")
            if self.has("epoch_list") and not clears_first:
                self.memory.clear("outputs")
            if plan.loop == "folds":
                self.memory.drop_model()

    folds = epochs

    def admit(self):
        rare = self.site == "rare"
        if rare:
            self.add(f"aborted = step in {self.draw_aborted()}")
        comment = LEAK if rare and self.plan.leaking else ""
        self.allocate("state", self.around(self.rows(640, 4096), True), comment, shared=rare)

    def finish(self):
        strands = self.site == "rare" and self.plan.leaking
        if strands:
            self.add("if aborted:", "    kept.append(state)")
        with self.block("else", when=strands):
            self.memory.free("state")

    def server(self):
        longest = self.rng.randint(2, min(24, self.plan.steps // 12))
        self.add("running, aborted = {}, False")
        with self.block(f"for step in range({self.plan.steps})"), self.turn("request"):
            self.admit()
            self.add(f"running[step] = state, aborted, step + rng.randint(0, {longest})")
            self.step()
            if longest <= 8:
                with self.block("for _ in running"):
                    self.temporary("token")
            with self.block("for key in [key for key in running if running[key][2] <= step]"):
                self.add("state, aborted, _ = running.pop(key)")
                self.finish()
        if self.chance(0.5):
            with self.block("for key in list(running)"):
                self.add("state, aborted, _ = running.pop(key)")
                self.finish()

    def workers(self):
        count = self.rng.randint(2, 4)
        self.add(f"requests = queue.Queue({count})")
        taking = "for step in iter(requests.get, None)"
        with self.block("def work()"), self.block(taking), self.turn("request"):
            self.admit()
            self.step()
            self.finish()
        self.start_thread("work", count)
        with self.block(f"for step in [*range({self.plan.steps}), *[None] * {count}]"):
            self.add("requests.put(step)")

    def body(self):
        plan = self.plan
        self.add(
            "kept, workspaces, outputs, threads = [], [], [], []",
            "by_key, recent, lru = {}, collections.deque(), collections.OrderedDict()",
            "lock, stop = threading.Lock(), threading.Event()",
        )
        if plan.loop != "folds":
            self.build_model()
        for part in self.preload, self.monitor, self.prefetch:
            if self.has(part.__name__):
                part()
        getattr(self, plan.loop)()
        self.add("for thread in threads:", "    thread.join()")
        if plan.second_steps:
            if plan.loop == "folds":
                self.build_model()
            self.inference("second", plan.second_steps, told=self.chance(0.6))
        if self.has("monitor"):
            self.add("stop.set()", "watcher.join()")
        self.add("print(held(kept), flush=True)")
        if plan.in_function and plan.memory == "native":
            self.memory.clear("kept")

    def write(self):
        plan = self.plan
        verdict = f"leaks ({plan.leak})" if plan.leaking else "healthy"
        self.add(f'"""Seed {self.seed}, {verdict}: {plan}."""', "")
        self.add("import collections, gc, os, queue, random, threading")
        if plan.signal in ("mark", "region"):
            self.add("import vramtrace")
        self.add(self.memory.PRELUDE, f"rng = random.Random({self.seed})", "")
        if self.has("helper"):
            with self.block("def make(rows)"):
                self.memory.allocate("made", "rows", HELPER)
                self.add("return made", "")
        with self.block("def main()", when=plan.in_function):
            self.body()
        if plan.in_function:
            self.add("", "main()")
        elif self.chance(0.5):
            self.add("os._exit(0)")


if __name__ == "__main__":
    print(Program(int(sys.argv[1])).text, end="")
