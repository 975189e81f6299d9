# Google Analytics 4's BigQuery export: a flat row for each item of an event.
preset: ga4
unnest: items
drop-empty: true
pivot: items.item_params?
