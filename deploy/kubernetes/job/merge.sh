# In the first pod: waits for every shard, then merges, verifies and gates. Its status is the Job's.
set -eu
[ "$INDEX" -eq 0 ] || exit 0
cd "$RUN"

# A shard that fails ends the Job, and with it this wait.
trap 'exit 143' TERM INT
until set -- ended/* && [ $# -ge "$SHARDS" ]; do
	sleep 0.2
done

status=0
assay merge shard-* --out merged --key env://SIGNING_KEY || status=$?
[ "$status" -eq 0 ] || [ "$status" -eq 3 ] || exit "$status"
assay verify merged --key env://TRUSTED_KEY
echo "The run is $RUN/merged"
if [ -n "$BASELINE" ]; then
	assay gate "$BASELINE" merged --key env://TRUSTED_KEY --out verdict --sign-key env://SIGNING_KEY
fi
exit "$status"
