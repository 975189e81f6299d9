# Google Analytics 4's BigQuery export: a flat row for each event.
schema: >-
  ga4,
  event_timestamp timestamp in microseconds,
  event_previous_timestamp timestamp in microseconds,
  event_original_occurrence_timestamp timestamp in microseconds,
  user_first_touch_timestamp timestamp in microseconds
evolve: true
flatten: true
pivot:
  # Google's own parameters have the same types in every export. The * takes all other keys.
  - >-
    event_params=
    ga_session_id:bigint, ga_session_number:bigint, session_engaged:bigint,
    engaged_session_event:bigint, engagement_time_msec:bigint, entrances:bigint,
    percent_scrolled:bigint, unique_search_term:bigint, batch_page_id:bigint,
    batch_ordering_id:bigint,
    value:double, tax:double, shipping:double,
    currency:string, transaction_id:string, coupon:string,
    page_location:string, page_referrer:string, page_title:string, search_term:string,
    source:string, medium:string, campaign:string, campaign_id:string, term:string, content:string,
    gclid:string, gclsrc:string, dclid:string, srsltid:string,
    link_url:string, link_domain:string, link_id:string, link_text:string, link_classes:string,
    form_id:string, form_name:string, file_name:string, video_title:string,
    firebase_event_origin:string, firebase_conversion:bigint,
    firebase_screen:string, firebase_screen_class:string, firebase_screen_id:bigint,
    firebase_previous_screen:string, firebase_previous_class:string, firebase_previous_id:bigint,
    *
  - >-
    user_properties?=
    ga_session_id:bigint, ga_session_number:bigint, first_open_time:bigint, user_id:string,
    *
