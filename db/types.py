"""Column types that behave alike on SQLite, MariaDB, MySQL and PostgreSQL."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import mysql

TABLE_OPTIONS: dict[str, Any] = {"mysql_engine": "InnoDB", "mysql_charset": "utf8mb4"}

Serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")  # SQLite counts up only a plain INTEGER key.
Document = sa.Text().with_variant(mysql.LONGTEXT(), "mysql", "mariadb")  # JSON that no query looks into.
Packed = sa.LargeBinary().with_variant(mysql.LONGBLOB(), "mysql", "mariadb")  # JSON, compressed with zlib.
Seconds: sa.Double[float] = sa.Double(asdecimal=False)  # Since the epoch.


class Name(sa.TypeDecorator[str]):
    """Compared exactly. MariaDB and MySQL would otherwise fold case and ignore trailing spaces."""

    impl = sa.String
    cache_ok = True

    def __init__(self, length: int = 255) -> None:
        super().__init__(length)
        self.length = length

    def load_dialect_impl(self, dialect: sa.Dialect) -> sa.types.TypeEngine[str]:
        if dialect.name == "postgresql":  # A language's sort order would make each index several times slower.
            return sa.String(self.length, collation="C")
        if dialect.name not in ("mysql", "mariadb"):
            return sa.String(self.length)
        exact = "utf8mb4_nopad_bin" if getattr(dialect, "is_mariadb", False) else "utf8mb4_0900_bin"
        return sa.String(self.length, collation=exact)
