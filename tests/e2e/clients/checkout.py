"""The Python package's checkout, blocking or on asyncio. kills.py describes its lines."""
import asyncio
import sys

from onceguard import Finding, Guard, Refused, async_step, current_step, once, step

STEPS = ("reserve", "charge", "notify")
guard = Guard("checkout", lease=1, steps=True)


def say(*words):
    print(*words, flush=True)
    return sys.stdin.readline().strip()


def rule(name, mode):
    def ask(question):
        effect, _, result = say("ask", name, question.key).partition(" ")
        return Finding.done(result) if effect == "done" else getattr(Finding, effect)()
    return ask if mode == "ask" else mode


@once(guard, key="{order}")
def blocking(order, mode):
    results = []
    for name in STEPS:
        say("before", name)
        results.append(step(name, lambda: say("effect", name, current_step().key),
                            on_unknown=rule(name, mode)))
    say("before return")
    return ",".join(results)


@once(guard, key="{order}")
async def awaiting(order, mode):
    async def effect():
        return say("effect", name, current_step().key)

    results = []
    for name in STEPS:
        say("before", name)
        results.append(await async_step(name, effect, on_unknown=rule(name, mode)))
    say("before return")
    return ",".join(results)


if __name__ == "__main__":
    for line in sys.stdin:
        call = line.split()[1:]
        try:
            result = asyncio.run(awaiting(*call)) if "asyncio" in sys.argv else blocking(*call)
            print("result", result, flush=True)
        except Refused as refusal:
            print("refused", refusal.outcome, flush=True)
        except Exception as error:
            print("error", repr(error), flush=True)
