# Firebase Analytics' older export: a flat row for each event of a bundle.
schema: >-
  firebase,
  user_dim struct<first_open_timestamp_micros:timestamp in microseconds>,
  event_dim array<struct<
    timestamp_micros:timestamp in microseconds,
    previous_timestamp_micros:timestamp in microseconds>>
evolve: true
flatten: true
unnest: event_dim
drop-empty: true
pivot:
  # Google's own parameters have the same types in every export. The * takes all other keys.
  - >-
    event_dim.params=
    ga_session_id:bigint, ga_session_number:bigint, session_engaged:bigint,
    engaged_session_event:bigint, engagement_time_msec:bigint, entrances:bigint,
    value:double, tax:double, shipping:double,
    currency:string, transaction_id:string, coupon:string, search_term:string,
    source:string, medium:string, campaign:string, term:string, content:string, gclid:string,
    firebase_event_origin:string, firebase_conversion:bigint,
    firebase_screen:string, firebase_screen_class:string, firebase_screen_id:bigint,
    firebase_previous_screen:string, firebase_previous_class:string, firebase_previous_id:bigint,
    *
  - >-
    user_dim.user_properties?=
    ga_session_id:bigint, ga_session_number:bigint, first_open_time:bigint, user_id:string,
    *
