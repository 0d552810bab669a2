import statistics
import time


def median_seconds(contenders, rounds):
    """Processor time. Contenders take turns, so that a busy machine slows them all alike."""
    times = {name: [] for name in contenders}
    for _ in range(rounds + 1):
        for name, contender in contenders.items():
            started = time.process_time()
            contender()
            times[name].append(time.process_time() - started)
    return {name: statistics.median(each[1:]) for name, each in times.items()}
