"""Draws from a seed what a generated program consists of, and which leak it has, if any."""

import random
from dataclasses import dataclass

LEAKS = ("step", "late", "second", "epoch", "rare", "cat", "local")
REQUESTS_PER_STRANDED = 25


@dataclass(frozen=True)
class Plan:
    leak: str  # One of LEAKS. A healthy program has that leak's shape, but keeps nothing.
    leaking: bool
    memory: str  # "native", "tensors" or "module".
    signal: str  # What tells the steps: "none", "optimizer", "mark" or "region".
    loop: str  # "steps", "epochs", "folds", "server" or "workers".
    epochs: int
    steps: int  # Of each epoch. A server's steps are its requests.
    accumulation: int
    validation_steps: int
    second_steps: int
    first_leaking_step: int
    layers: int
    backward: bool
    in_function: bool
    extras: frozenset

    @property
    def total_steps(self):
        return self.epochs * self.steps

    @property
    def leaking_turns(self):
        """The turns of the loop that the leak grows with."""
        turns = {"epoch": self.epochs, "second": self.second_steps}
        return turns.get(self.leak, self.total_steps - self.first_leaking_step)

    def __str__(self):
        words = [self.memory, f"{self.loop} {self.epochs} x {self.steps}", f"signal {self.signal}"]
        return ", ".join(words + sorted(self.extras))


def draw_loop(rng, leak, signal):
    if leak == "rare":
        return rng.choice(["server", "server", "workers"])
    if leak == "epoch":
        return rng.choice(["epochs", "folds"])
    training = ["steps", "steps", "epochs", "epochs", "folds"]
    if signal == "optimizer":
        return rng.choice(training)
    return rng.choice([*training, "server", "workers"])


def draw_extras(rng, loop):
    chances = {
        "preload": 0.3,
        "warm_up": 0.4,
        "random_sizes": 0.5,
        "temporaries": 0.4,
        "random_branch": 0.3,
        "periodic_branch": 0.35,
        "monitor": 0.15,
        "keyed_cache": 0.2,
        "fifo_cache": 0.2,
        "lru_cache": 0.2,
        "helper": 0.25,
    }
    if loop in ("steps", "epochs", "folds"):
        chances["prefetch"] = 0.15
    if loop in ("epochs", "folds"):
        chances["epoch_list"] = 0.45
    return frozenset(name for name, chance in chances.items() if rng.random() < chance)


def draw_plan(seed):
    rng = random.Random(seed)
    # Any four seeds in a row have each pairing of leaking or not with signal or none.
    leaking, signalled = seed % 2 == 1, seed // 2 % 2 == 1
    leak = rng.choice(LEAKS)
    signals = ["mark", "region"] + ["optimizer"] * (0 if leak == "rare" else 3)
    signal = rng.choice(signals) if signalled else "none"
    memory = rng.choice(["tensors", "module"] + ["native"] * (0 if signal == "optimizer" else 2))
    loop = draw_loop(rng, leak, signal)
    serving, nested = loop in ("server", "workers"), loop in ("epochs", "folds")
    backward = signal == "optimizer" or (not serving and rng.random() < 0.4)

    epochs = rng.randint(4 if leak == "epoch" else 3, 8) if nested else 1
    if leak == "rare":
        total = rng.randint(400, 640)
    elif serving:
        total = rng.randint(120, 300)
    else:
        total = rng.randint(48, 80 if backward and memory != "native" else 200)
    steps = -(-total // epochs)
    has_second = leak == "second" or rng.random() < 0.25
    return Plan(
        leak=leak,
        leaking=leaking,
        memory=memory,
        signal=signal,
        loop=loop,
        epochs=epochs,
        steps=steps,
        accumulation=rng.choice([1, 1, 2, 3]) if signal == "optimizer" else 1,
        validation_steps=rng.randint(2, 6) if nested and rng.random() < 0.6 else 0,
        second_steps=rng.randint(24, min(total, 120)) if has_second else 0,
        first_leaking_step=int(total * rng.uniform(0.3, 0.65)) if leak == "late" else 0,
        layers=rng.randint(1, 3) if serving else rng.randint(2, 5 if backward else 12),
        backward=backward,
        in_function=leak == "local" or (leak != "step" and rng.random() < 0.4),
        extras=draw_extras(rng, loop),
    )
