apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata:
  name: assay-duel
spec:
  args:
    - name: namespace
    - name: stable
    - name: canary
  metrics:
    - name: duel
      # Until the new selector of the canary's Service has reached every node, it leads to the stable pods.
      initialDelay: 30s
      # A result that meets neither condition is inconclusive, and pauses the rollout. A Job could only pass or fail.
      successCondition: result.verdict == "pass"
      failureCondition: result.verdict == "fail"
      # After an error Argo asks again in 10 s, so this gives the listener a minute to restart.
      consecutiveErrorLimit: 6
      provider:
        web:
          method: POST
          url: http://assay-duel.{{args.namespace}}:9878/verdict
          # The answer comes when the duel ends. A call that is cut off counts as an error, and the next joins the same duel.
          timeoutSeconds: 1800
          jsonBody:
            revision: "{{args.canary}}-against-{{args.stable}}"
