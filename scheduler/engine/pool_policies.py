"""The policy of the fleet, and those that pools have of their own."""

from scheduler.engine.policies import Policy, Spread
from scheduler.engine.registry import POLICIES
from scheduler.model import Pool


class Policies:
    """Finds the policy for a pool. A policy may learn from requests, so each thread needs its own `fork`."""

    def __init__(self, default: Policy | None = None) -> None:
        self._default = default or Spread()
        self._by_name = {name: self._default for name, kind in POLICIES.items() if type(self._default) is kind}

    def of(self, pool: Pool | None) -> Policy:
        if pool is None or pool.policy is None:
            return self._default
        if pool.policy not in self._by_name:
            self._by_name[pool.policy] = POLICIES[pool.policy]()
        return self._by_name[pool.policy]

    def fork(self) -> "Policies":
        """Independent copies that have learnt the same."""
        clone = Policies(self._default.fork())
        clone._by_name |= {name: policy.fork() for name, policy in self._by_name.items() if policy is not self._default}
        return clone
