# Measures once, from one pod, and gates the run. Its status is the Job's.
set -eu
mkdir -p "$RUN"
cd "$RUN"

# The shell is the container's first process, so it must pass a request to stop on.
assay run "$FILES/scenario.yaml" --url "$URL" ${MODEL:+--model "$MODEL"} --key env://SIGNING_KEY --out run &
pid=$!
trap 'kill "$pid"; wait "$pid"; exit' TERM INT
status=0
wait "$pid" || status=$?
[ "$status" -eq 0 ] || [ "$status" -eq 3 ] || exit "$status"

echo "The run is $RUN/run"
if [ -n "$CHECK_BASELINE" ]; then
	assay gate "$CHECK_BASELINE" run --key env://TRUSTED_KEY --out verdict --sign-key env://SIGNING_KEY
fi
exit "$status"
