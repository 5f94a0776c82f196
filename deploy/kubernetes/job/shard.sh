# Sends one shard. The shards agree on their start through files in $RUN, on the shared volume.
set -eu
mkdir -p "$RUN/ready" "$RUN/ended"
cd "$RUN"
trap 'exit 143' TERM INT

# Whoever first sees every shard ready sets the start. A hard link appears whole and replaces nothing.
: >"ready/$INDEX"
deadline=$(($(date +%s) + GATHER_SECONDS))
until [ -s start ]; do
	set -- ready/*
	if [ $# -ge "$SHARDS" ]; then
		echo $(($(date +%s) + LEAD_SECONDS)) >"start.$INDEX"
		ln "start.$INDEX" start 2>/dev/null || true
		rm "start.$INDEX"
	fi
	if [ ! -s start ] && [ "$(date +%s)" -gt "$deadline" ]; then
		echo "No common start after $GATHER_SECONDS s, with $# of $SHARDS shards ready." >&2
		echo "All pods must run at once, on a volume that they share and that has hard links." >&2
		exit 2
	fi
	sleep 0.2
done

# The shell is the container's first process, so it must pass a request to stop on.
assay run "$FILES/scenario.yaml" --url "$URL" ${MODEL:+--model "$MODEL"} --key env://SIGNING_KEY \
	--shard "$INDEX/$SHARDS" --start-at "$(cat start)" --phase-gap "$PHASE_GAP" --out "shard-$INDEX" &
pid=$!
trap 'kill "$pid"; wait "$pid"; exit' TERM INT
status=0
wait "$pid" || status=$?
: >"ended/$INDEX"

# A partial or invalid shard is still merged, and the merged run says so.
[ "$status" -eq 3 ] || exit "$status"
