# Speech to text, as seconds of audio a second. Every request has new samples. Generated audio has no
# words, so pass --audio-files DIR for transcripts of a real length, and --no-stream if your clients do not stream.
description: Transcription of 20-second clips, by one user and by eight
api: transcriptions
phases:
  - name: clips
    requests: 50
    workload: {audio: 20s}
    sweep: {concurrency: [1, 8]}
