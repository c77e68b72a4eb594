import weakref


class Arrow:
    def __init__(self, quiver):
        self.quiver, self.itself = quiver, self
        self.number = quiver.spare.pop() if quiver.spare else quiver.issue()

    def __del__(self):
        self.quiver.spare.append(self.number)  # gc


class Quiver:
    def __init__(self, seed):
        self.spare, self.issued, self.arrows = [], 0, []

    def issue(self):
        self.issued += 1
        return self.issued

    def step(self):
        self.arrows = [Arrow(self) for _ in range(30)]

    def state(self):
        return [arrow.number for arrow in self.arrows]


def test_numbers_return_to_a_pool_when_a_cycle_is_collected(goldenhash):
    """Blames gc."""
    goldenhash.check_simulation(Quiver, ticks=60)


class Moth:
    def __init__(self, *, cyclic):
        self.itself = self if cyclic else None


class Lamp:
    cyclic = True

    def __init__(self, seed):
        self.near, self.count = weakref.WeakValueDictionary(), 0

    def step(self):
        for number in range(200):
            self.near[self.count, number] = Moth(cyclic=self.cyclic)
        self.count += 1

    def state(self):
        return len(self.near)  # gc


def test_a_weak_table_still_holds_the_dead(goldenhash):
    """Blames gc."""
    goldenhash.check_simulation(Lamp, ticks=10)


class TidyLamp(Lamp):
    cyclic = False

    def state(self):
        return self.count, len(self.near)


def test_the_dead_are_freed_at_once_where_there_is_no_cycle(goldenhash):
    goldenhash.check_simulation(TidyLamp, ticks=10)


class CountingQuiver(Quiver):
    def state(self):
        return len(self.arrows)


def test_finalizers_change_only_what_is_not_checked(goldenhash):
    goldenhash.check_simulation(CountingQuiver, ticks=60)
