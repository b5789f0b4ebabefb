# Does a phone recogniser score pronunciation better for knowing more languages? Trains one on each
# set of languages, scores RATED with it, and correlates the 15 GoP methods with the ratings.
#
#   make CORPORA=corpora RATED=rated.csv REFERENCE=severity
#
# CORPORA holds a manifest of transcribed speech for each language: es.jsonl, fr.jsonl and so on, or
# es.csv with SUFFIX=csv. RATED has a text and the column REFERENCE. The default recogniser is a
# linear layer on wav2vec2's frozen convolutional features; TRAIN='--encoder whisper' is another.
# The table is $(OUT)/results.csv. After an interruption, make goes on where it stopped.

SETS ?= es es+fr+it de+en+es+fr+it+ru
SUFFIX ?= jsonl
TRAIN ?= --encoder wav2vec2-conv --epochs 1
OUT ?= results
VH ?= vh

ifeq ($(and $(CORPORA),$(RATED),$(REFERENCE)),)
$(error give CORPORA=DIR, RATED=MANIFEST and REFERENCE=COLUMN)
endif

list_manifests = $(patsubst %,$(CORPORA)/%.$(SUFFIX),$(subst +, ,$(1)))

.DELETE_ON_ERROR:
.SECONDARY:
.SECONDEXPANSION:

# Each report is a CSV file with a header. Its directory names the set of languages.
$(OUT)/results.csv: $(SETS:%=$(OUT)/%/correlation.csv)
	awk 'NR == 1 { print "languages," $$0 } \
	    FNR > 1 { n = split(FILENAME, part, "/"); print part[n - 1] "," $$0 }' $^ > $@

$(OUT)/%/model/phones.json: $$(call list_manifests,$$*)
	$(VH) train phones $^ $(TRAIN) -o $(@D)

$(OUT)/%/scores.jsonl: $(RATED) $(OUT)/%/model/phones.json
	$(VH) gop $< --method all --phone-model $(@D)/model -o $@

$(OUT)/%/correlation.csv: $(OUT)/%/scores.jsonl
	$(VH) score gop $< --reference $(REFERENCE) --report correlation -o $@
