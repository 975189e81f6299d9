#!/bin/sh
# Firebase Analytics' nested export as 26 flat columns, with a row for each event: app_events.csv.
set -eu

weir convert "${1:-$(dirname "$0")/app_events.jsonl}" -o app_events.csv --schema firebase \
    --unnest event_dim --drop-empty \
    --pivot 'event_dim.params=firebase_screen:string,firebase_screen_class:string,engagement_time_msec:bigint,*' \
    --select first_open_timestamp_micros=.user_dim.first_open_timestamp_micros \
    --select device_category=.user_dim.device_info.device_category \
    --select mobile_brand_name=.user_dim.device_info.mobile_brand_name \
    --select mobile_model_name=.user_dim.device_info.mobile_model_name \
    --select mobile_marketing_name=.user_dim.device_info.mobile_marketing_name \
    --select device_model=.user_dim.device_info.device_model \
    --select platform_version=.user_dim.device_info.platform_version \
    --select resettable_device_id=.user_dim.device_info.resettable_device_id \
    --select user_default_language=.user_dim.device_info.user_default_language \
    --select limited_ad_tracking=.user_dim.device_info.limited_ad_tracking \
    --select continent=.user_dim.geo_info.continent \
    --select country=.user_dim.geo_info.country \
    --select region=.user_dim.geo_info.region \
    --select city=.user_dim.geo_info.city \
    --select app_version=.user_dim.app_info.app_version \
    --select app_instance_id=.user_dim.app_info.app_instance_id \
    --select app_store=.user_dim.app_info.app_store \
    --select app_platform=.user_dim.app_info.app_platform \
    --select app_id=.user_dim.app_info.app_id \
    --select bundle_sequence_id=.user_dim.bundle_info.bundle_sequence_id \
    --select date=.event_dim.date \
    --select event_name=.event_dim.name \
    --select timestamp_micros=.event_dim.timestamp_micros \
    --select firebase_screen=.event_dim.params.firebase_screen \
    --select firebase_screen_class=.event_dim.params.firebase_screen_class \
    --select engagement_time_msec=.event_dim.params.engagement_time_msec
