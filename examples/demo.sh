#!/bin/sh
# Loads a made-up shop's events into a table with a folder for each day, and asks it questions.
# Needs weir on PATH. The table goes to WEIR_LAKE, or else to ./weir-lake.
set -eu
events=$(dirname "$0")/events.jsonl

# Prints a command as it would be typed, then runs it.
show() {
    printf '\n$'
    for word; do
        case $word in
        *" "*) printf ' "%s"' "$word" ;;
        *) printf ' %s' "$word" ;;
        esac
    done
    echo
    "$@"
}

show weir schema "$events"
show weir load shop "$events" --partition-time time:day

show weir query "
    SELECT day, count(*) AS events, count(DISTINCT user.id) AS users
    FROM shop GROUP BY day ORDER BY day"

show weir query "
    SELECT item.product, round(sum(item.price * item.quantity), 2) AS revenue
    FROM shop, unnest(items) AS t(item) GROUP BY ALL ORDER BY revenue DESC"

show weir status
