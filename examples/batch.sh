#!/bin/sh
# Rates and pronunciation scores of a corpus, in parallel shards: batch.sh CORPUS OUT [JOBS]
# Running it again redoes only what is missing or has changed.
set -eu
corpus=$1 out=$2 jobs=${3:-2}

seq "$jobs" | xargs -P "$jobs" -I K \
    vh posteriogram --shard "K/$jobs" --threads 1 --skip-existing -o "$out/post/" -- "$corpus" \
    > /dev/null
vh rate "$out/post" -o "$out/rates.xlsx"
vh gop "$out/post" --level word -o "$out/words.xlsx"
