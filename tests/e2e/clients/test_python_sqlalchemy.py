"""Guarded work in SQLAlchemy's transactions."""
import asyncio
import gc
from datetime import timedelta

import pytest
from fastapi import Depends, FastAPI, HTTPException
from fastapi.testclient import TestClient
from sqlalchemy import Column, Integer, String, create_engine, event, select, text
from sqlalchemy.exc import IntegrityError
from sqlalchemy.ext.asyncio import AsyncSession, create_async_engine
from sqlalchemy.orm import Session, declarative_base, scoped_session, sessionmaker

from onceguard import Guard, InFlight, OutcomeUnknown, current_attempt, once
from onceguard.sqlalchemy import AsyncSqlAlchemyAttemptTable, SqlAlchemyAttemptTable
from sql_servers import MariadbServer, PostgresServer
from waiting import in_background

Base, runs = declarative_base(), []
pytestmark = [pytest.mark.xdist_group("sqlalchemy"), pytest.mark.usefixtures("in_process")]


class Order(Base):
    __tablename__ = "orders"
    number = Column(String(20), primary_key=True)
    cents = Column(Integer)


@pytest.fixture(scope="module")
def postgres():
    with PostgresServer() as server:
        yield server


@pytest.fixture(scope="module", params=["sqlite", "mysql"])
def url(request, tmp_path_factory):
    if request.param == "sqlite":
        yield f"sqlite:///{tmp_path_factory.mktemp('shop')}/db?check_same_thread=false"
        return
    with MariadbServer() as server:
        yield server.url.replace("mysql:", "mysql+pymysql:")


@pytest.fixture
def engine(url):
    runs.clear()
    made = create_engine(url)
    with made.begin() as connection:
        connection.execute(text("DROP TABLE IF EXISTS onceguard_attempts"))
    Base.metadata.drop_all(made)
    Base.metadata.create_all(made)
    yield made
    made.dispose()


def orders(engine):
    with Session(engine) as session:
        return sorted(session.scalars(select(Order.number)))


def add(session, number, how):
    runs.append(number)
    if how == "sql":
        session.execute(Order.__table__.insert().values(number=number))
    else:
        session.add(Order(number=number))
    if how == "flush":
        session.flush()
    return "placed"


place = once("orders", key="{number}")(add)


def is_held(number):
    with pytest.raises(OutcomeUnknown):
        place(None, number, "sql")
    return True


@pytest.mark.parametrize("how", ["add", "flush", "sql"])
def test_work_is_done_only_once_its_session_commits(engine, how):
    with Session(engine) as session, Session(engine) as other:
        assert place(session, "A", how) == place(session, "A", how) == "placed"
        with pytest.raises(InFlight):
            place(other, "A", how)
        session.commit()
        assert place(other, "A", how) == "placed"
        place(session, "rolled back", how)
        session.rollback()
        place(session, "kept", "flush")
        savepoint = session.begin_nested()
        place(session, "savepoint", how)
        savepoint.rollback()
        with session.begin_nested():
            place(session, "released", how)
        with pytest.raises(InFlight):
            place(other, "released", how)
        session.commit()
        place(session, "closed", how)
    place(Session(engine), "dropped", how)
    gc.collect()
    assert all(map(is_held, ["rolled back", "savepoint", "closed", "dropped"]))
    assert place(None, "kept", how) == place(None, "released", how) == "placed"
    assert orders(engine) == ["A", "kept", "released"] and len(runs) == 7


def test_a_connection_autocommit_and_a_commit_that_fails(engine):
    with engine.begin() as connection:
        place(connection, "A", "sql")
    with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        place(connection, "B", "sql")
    assert place(None, "A", "sql") == place(None, "B", "sql") == "placed"

    with pytest.raises(Exception, match="[Cc]losed|Interface"), engine.begin() as connection:
        place(connection, "C", "sql")
        driver = connection.connection.dbapi_connection
        event.listen(connection, "commit", lambda _: driver.close())
    assert is_held("C") and orders(engine) == ["A", "B"] and len(runs) == 3


def test_a_change_to_a_loaded_object_and_a_session_that_only_reads(engine):
    session = scoped_session(sessionmaker(engine))
    session.add(Order(number="A", cents=1))
    session.commit()

    @once("orders", key="{number}")
    def work(number, cents=None):
        runs.append(number)
        order = session.get(Order, "A")
        if cents:
            order.cents = cents
        return "placed"

    for number, cents, end in ("read", None, session.rollback), ("lost", 2, session.rollback), (
            "same", 1, session.commit), ("changed", 3, session.commit):
        work(number, cents)
        end()
    session.remove()
    assert is_held("lost") and work("read") == work("same") == work("changed") == "placed"
    assert len(runs) == 4


def test_a_fastapi_route_whose_dependency_commits(engine):
    app = FastAPI()

    def begin():
        with Session(engine) as session, session.begin():
            yield session

    @app.post("/{number}")
    @once("orders", key="{number}")
    def route(number: str, status: int = 200, commit: bool = False, session=Depends(begin)):
        add(session, number, "add")
        if commit:
            session.commit()
        if status != 200:
            raise HTTPException(status)

    client = TestClient(app)
    assert [client.post(f"/A?status={status}").status_code for status in (402, 200, 200)] == [
        402, 200, 200]
    assert client.post("/B?status=402&commit=1").status_code == 402 and is_held("B")
    assert runs == ["A", "A", "B"] and orders(engine) == ["A", "B"]


def test_the_table_is_written_with_whatever_the_work_commits(engine):
    attempts = SqlAlchemyAttemptTable(engine)

    @once(Guard("orders", on_unknown=attempts), key="{number}")
    def place(session: Session, number: str) -> str:
        session.add(Order(number=number))
        return "placed"

    @once(Guard("orders", on_unknown=attempts), key="{number}")
    def commit_and_fail(session, number):
        add(session, number, "add")
        session.commit()
        raise TimeoutError

    attempts.create()
    with Session(engine) as session:
        place(session, "A")
        session.rollback()
        place(session, "A")
        session.commit()
        assert session.scalar(text(
            "SELECT answer FROM onceguard_attempts WHERE effect = 'done'")) == '"placed"'
        for error in TimeoutError, OutcomeUnknown:
            with pytest.raises(error):
                commit_and_fail(session, "B")
    with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        with pytest.raises(TypeError, match="table"), Session(connection) as session:
            commit_and_fail(session, "C")
    attempts.purge(timedelta(days=1))
    assert orders(engine) == ["A", "B"] and runs == ["B", "C"]


def test_an_attempt_that_was_fenced_off_cannot_commit(engine):
    attempts = SqlAlchemyAttemptTable(engine)
    attempts.create()
    with pytest.raises(IntegrityError):
        with Guard("orders", on_unknown=attempts, transaction=True).claim("A") as attempt:
            assert in_background(attempts.ask, attempt.id).result() == {"effect": "none"}
            add(attempt.connection, "A", "sql")
    assert orders(engine) == [] and runs == ["A"]


@pytest.mark.parametrize("driver", ["aiosqlite", "asyncpg"])
def test_asyncio(tmp_path, postgres, driver):
    async def main():
        engine = create_async_engine(
            f"sqlite+aiosqlite:///{tmp_path}/db" if driver == "aiosqlite"
            else postgres.url.replace("postgres:", "postgresql+asyncpg:"))
        attempts = AsyncSqlAlchemyAttemptTable(engine)
        await attempts.create()
        async with engine.begin() as connection:
            await connection.run_sync(Base.metadata.create_all)

        async def work(session, number):
            return add(session, number, "add")

        held = once("orders", key="{number}")(work)
        asking = once(Guard("orders", on_unknown=attempts), key="{number}")(work)
        async with AsyncSession(engine) as session:
            for call, number in (held, "A"), (asking, "B"):
                await call(session, number)
                await session.rollback()
            with pytest.raises(OutcomeUnknown):
                await held(session, "A")
            for _ in range(2):
                assert await asking(session, "B") == "placed"
                await session.commit()

            async with Guard("orders", on_unknown=attempts, transaction=True).claim("C"):
                insert = Order.__table__.insert().values(number="C")
                await current_attempt().connection.execute(insert)
                current_attempt().result = "placed"
            assert await asking(session, "C") == "placed"
            assert sorted(await session.scalars(select(Order.number))) == ["B", "C"]
            assert await session.scalar(text(
                "SELECT count(*) FROM onceguard_attempts WHERE effect = 'done'")) == 2
        await attempts.purge(timedelta(days=1))
        await engine.dispose()

    runs.clear()
    asyncio.run(main())
    assert runs == ["A", "B", "B"]
