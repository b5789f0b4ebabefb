# An index of a folder of recordings, and a search of it:
#     make -j4 -f pipeline.mk AUDIO=recordings TERMS=terms.txt
AUDIO ?= audio
TERMS ?= terms.txt
OUT ?= out

GRAPHS := $(patsubst $(AUDIO)/%.wav,$(OUT)/graphs/%.jsonl,$(wildcard $(AUDIO)/*.wav))

.DELETE_ON_ERROR:

$(OUT)/hits.csv: $(GRAPHS) $(TERMS)
	vh spot --words $(TERMS) $(GRAPHS) -o $@

$(OUT)/graphs/%.jsonl: $(AUDIO)/%.wav
	vh posteriogram --threads 1 $< | vh phonegraph -o $@
