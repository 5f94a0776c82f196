# A text nonce leaves a server's caches of images warm, so a cold request here has new pixels too. Both
# phases are checked against the server's own counters. Pass --image-files DIR to use your own images.
description: Questions about an image, on cold and on warm caches
defaults:
  requests: 50
  workload: {input_tokens: 192, output_tokens: 32, images: 1, image_size: 512x512}
  arrival: {concurrency: 2}
phases:
  - name: cold
    cache: cold
  - name: warm # The same prompts and images are sent unmeasured first.
    cache: warm
