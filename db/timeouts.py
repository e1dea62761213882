"""The bound on each wait for the database, and the session settings that enforce it."""

from typing import NamedTuple

CONNECT_SECONDS = 5
# The server ends a write transaction that sits idle this long, so a frozen worker cannot keep the others waiting.
IDLE_SECONDS = 8
LOCK_SECONDS = 10  # Longer than that, so that whoever waits behind a frozen worker gets the lock.


class Timeouts(NamedTuple):
    """In seconds."""

    idle: int  # Between two statements of a transaction.
    lock: int
    statement: int
    silence: int  # Until the client gives up a statement that the server has not even refused.


WRITING = Timeouts(IDLE_SECONDS, LOCK_SECONDS, statement=12, silence=14)
# A long read is many short statements, with the reader's own work between them.
READING = Timeouts(3600, LOCK_SECONDS, statement=18, silence=20)
# Building an index is one statement. The lock wait outlasts a frozen worker of the first release.
MIGRATING = Timeouts(600, 60, statement=3600, silence=3660)


def postgresql_settings(timeouts: Timeouts) -> list[str]:
    isolation = "REPEATABLE READ" if timeouts is READING else "READ COMMITTED"
    return [
        f"SET idle_in_transaction_session_timeout = '{timeouts.idle}s'",
        f"SET tcp_user_timeout = '{timeouts.idle}s'",  # A worker can also freeze halfway through reading an answer.
        f"SET lock_timeout = '{timeouts.lock}s'",
        f"SET statement_timeout = '{timeouts.statement}s'",
        f"SET SESSION CHARACTERISTICS AS TRANSACTION ISOLATION LEVEL {isolation}",
    ]


def mysql_settings(timeouts: Timeouts, is_mariadb: bool) -> list[str]:
    values = {
        "net_read_timeout": timeouts.idle,
        "net_write_timeout": timeouts.idle,
        "innodb_lock_wait_timeout": timeouts.lock,
        "lock_wait_timeout": timeouts.lock,
    }
    if is_mariadb:
        values |= {"idle_transaction_timeout": timeouts.idle, "max_statement_time": timeouts.statement}
    else:
        values |= {"wait_timeout": timeouts.idle, "max_execution_time": 1000 * timeouts.statement}
    return [
        f"SET SESSION {', '.join(f'{name} = {value}' for name, value in values.items())}",
        "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ",
    ]
