"""Loading a file again adds only what is new in it, however the file has been rotated."""

import gzip
import shutil

import pytest

from support.lake import lines, loaded_ids


def append(path, text):
    with path.open("a") as file:
        file.write(text)


def compress(path, name):
    path.with_name(name).write_bytes(gzip.compress(path.read_bytes()))
    path.unlink()


@pytest.fixture
def log(weir):
    """logs/app.log, with ids 1 and 2 loaded from it."""
    path = weir.write("logs/app.log", lines([1, 2]))
    weir("load", "t", "logs")
    return path


def load(weir, *options):
    return weir("load", "t", "logs", *options).err


def test_the_same_file_is_skipped_unless_forced(weir, log):
    assert "Skipped logs/app.log: already loaded" in load(weir)
    assert loaded_ids(weir) == [1, 2]
    load(weir, "--force")
    load(weir)
    assert loaded_ids(weir) == [1, 1, 2, 2]


def test_each_table_has_its_own_memory(weir, log):
    weir("load", "other", log)
    assert loaded_ids(weir, "other") == [1, 2]


def test_a_grown_file_is_read_from_where_it_was_left(weir, log):
    append(log, lines([3]) + '{"id":')
    said = load(weir)
    assert "Skipped the first 20 B of logs/app.log" in said and "unfinished record" in said
    assert "unfinished record" in load(weir)
    append(log, "4}\n{broken}\n")
    assert "app.log line 5" in weir("load", "t", "logs", status=3).err
    load(weir)
    assert loaded_ids(weir) == [1, 2, 3, 4]


def test_a_last_record_needs_no_line_end(weir):
    log = weir.write("logs/app.log", '{"id":1}')
    load(weir)
    assert loaded_ids(weir) == [1]
    append(log, '\n{"id":2}')
    load(weir)
    assert loaded_ids(weir) == [1, 2]


@pytest.mark.parametrize(
    "parts",
    [
        ['[{"id":1},{"id"', ':2},\n{"id":3,"a":[1]', '},{"id":4}', "]\n"],
        ['[\n  {\n    "id": 1\n  },\n  {\n', '    "id": 2\n  },', '{"id":3},{"id":4}\n]'],
        ['{"id":1}\n{\n"id":2,"a":[\n{\n"id":9\n}\n', ']\n}\n{"id":3}\n{"id":4}\n'],
        ['{"id":1}\n{"id":2,"a":[\n{"id":9},\n{"i', 'd":8}]}\n{"id":3}\n{"id":4}\n'],
    ],
)
def test_a_file_caught_in_mid_record_loads_as_the_whole_would(weir, parts):
    log = weir.write("logs/app.log", "")
    for part in parts:
        append(log, part)
        said = load(weir)
    assert "unfinished" not in said
    assert loaded_ids(weir) == [1, 2, 3, 4]


@pytest.mark.parametrize(
    "text", ['{"id":9,"a":[\n{"id":1}\n', '[{"id":1},\n{"id":\n]', '[\n{"a":[\n{"id":1}\n]\n']
)
def test_a_torn_record_that_cannot_be_finished_is_rejected(weir, text):
    weir("load", "t", weir.write("app.log", text), status=3)
    assert loaded_ids(weir) == [1]


def test_a_gzip_file_may_grow_by_members(weir):
    log = weir.write("logs/app.gz", gzip.compress(lines([1]).encode()))
    load(weir)
    log.write_bytes(log.read_bytes() + gzip.compress(lines([2]).encode()))
    load(weir)
    load(weir)
    assert loaded_ids(weir) == [1, 2]


def rotate_by_renaming(log):
    log.rename(log.with_name("anything.json"))


def rotate_by_copying(log):
    shutil.copy(log, log.with_name("app.log.1"))


def rotate_by_date(log):
    shutil.copy(log, log.with_name("app.log-2024-03-28"))


def rotate_and_compress(log):
    compress(log, "app.log.1.gz")


@pytest.mark.parametrize("late", [[], [3]])
@pytest.mark.parametrize(
    "rotate", [rotate_by_renaming, rotate_by_copying, rotate_by_date, rotate_and_compress]
)
def test_rotation_neither_loses_nor_repeats(weir, log, rotate, late):
    append(log, lines(late))
    rotate(log)
    log.write_text(lines([7, 8, 9]))
    load(weir)
    assert "No new records" in load(weir)
    assert loaded_ids(weir) == [1, 2, *late, 7, 8, 9]


def test_days_of_logrotate_with_delayed_compression(weir, log):
    for day in range(1, 5):
        for number in (3, 2):
            if (older := log.with_name(f"app.log.{number}.gz")).exists():
                older.rename(log.with_name(f"app.log.{number + 1}.gz"))
        if day > 1:
            compress(log.with_name("app.log.1"), "app.log.2.gz")
        append(log, lines([10 * day]))
        log.rename(log.with_name("app.log.1"))
        log.write_text(lines([10 * day + 1]))
        load(weir)
    assert loaded_ids(weir) == [1, 2, 10, 11, 20, 21, 30, 31, 40, 41]


def test_a_reject_in_the_rest_of_a_compressed_log_has_its_line(weir, log):
    append(log, "{broken}\n")
    rotate_and_compress(log)
    assert "logs/app.log.1.gz line 3" in weir("load", "t", "logs", status=3).err


def test_a_file_replaced_by_a_longer_copy_continues(weir, log):
    weir.write("logs/.incoming", lines([1, 2, 3])).rename(log)
    load(weir)
    assert loaded_ids(weir) == [1, 2, 3]


@pytest.mark.parametrize("name", ["logs/copy.log", "logs/app.log.1", "logs/inner/app.log"])
def test_another_file_with_the_same_bytes_is_new_data(weir, log, name):
    weir.write(name, log.read_text())
    load(weir)
    load(weir)
    assert loaded_ids(weir) == [1, 1, 2, 2]


def test_so_is_one_that_comes_after_the_first_is_gone(weir, log):
    log.unlink()
    weir.write("logs/other.log", lines([1, 2]))
    load(weir)
    assert loaded_ids(weir) == [1, 1, 2, 2]


def test_so_is_a_fresh_log_that_repeats_the_rotated_one(weir, log):
    log.rename(log.with_name("app.log.1"))
    log.write_text(lines([1, 2]))
    weir("load", "t", log)
    load(weir)
    assert loaded_ids(weir) == [1, 1, 2, 2]


def test_a_change_in_the_middle_makes_all_of_a_file_new(weir):
    text = lines(range(10_000, 40_000))
    log = weir.write("logs/app.log", text)
    load(weir)
    log.write_text(text.replace("25000", "99999"))
    assert "has changed since it was loaded" in load(weir)
    ids = loaded_ids(weir)
    assert len(ids) == 60_000 and ids[-1] == 99_999


def test_only_the_latest_contents_of_a_file_count(weir, log):
    for ids in ([5], [1, 2, 3]):
        log.write_text(lines(ids))
        load(weir)
    assert loaded_ids(weir) == [1, 1, 2, 2, 3, 5]


def test_overwrite_reads_again_and_what_it_replaced_stays_replaced(weir, log):
    load(weir, "--overwrite")
    assert loaded_ids(weir) == [1, 2]
    weir("load", "t", weir.write("fixed.json", lines([3])), "--overwrite")
    load(weir)
    assert loaded_ids(weir) == [3]


def test_standard_input_is_always_new(weir):
    for _ in range(2):
        weir("load", "t", "-", stdin=lines([1]))
    assert loaded_ids(weir) == [1, 1]


def test_a_folder_that_holds_the_lake_can_be_loaded(weir, log):
    weir("load", "t", "-", stdin="{broken}\n", status=3)
    append(log, lines([3]))
    weir("load", "t", ".")
    assert loaded_ids(weir) == [1, 2, 3]
