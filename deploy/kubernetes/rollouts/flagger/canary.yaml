# An example, for a Deployment named llm. Flagger makes the two Services that services.env names.
apiVersion: flagger.app/v1beta1
kind: Canary
metadata:
  name: llm
spec:
  provider: kubernetes
  targetRef: {apiVersion: apps/v1, kind: Deployment, name: llm}
  service:
    port: 8000
  analysis:
    interval: 30s
    iterations: 1
    # Each answer but a pass is a failed check, and so is a timeout. Asking again repeats a verdict, and retries an error.
    threshold: 3
    webhooks:
      - name: assay-duel
        type: pre-rollout
        url: http://assay-duel.default:9878/flagger # the listener's namespace, in place of default
        # The answer comes when the duel ends.
        timeout: 30m
