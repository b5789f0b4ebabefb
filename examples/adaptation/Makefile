# Does augmentation help Whisper learn atypical speech? Compares the base model, the model tuned on
# TRAIN, and the model tuned with each of four augmentations and each of their eleven mixes.
#
#   make TRAIN=train.csv TEST=test.csv TYPICAL=typical.csv MODEL=openai/whisper-small
#
# TEST holds other speakers or other sentences than TRAIN. TYPICAL is optional, and shows what
# tuning costs on typical speech. FINETUNE='--guard 0' tunes without the guard against forgetting.
# For rows with no language, give FINETUNE='--language es' ASR='--language es'.
# The table is $(OUT)/results.csv. After an interruption, make goes on where it stopped.

MODEL ?= openai/whisper-small
OUT ?= results
VH ?= vh
FINETUNE ?=
ASR ?=
NORMALISE ?= paper

white := --white 15
pink := --pink 15
speed := --speed 0.9,1.1
pitch := --pitch -2,2

RUNS ?= base tuned white pink speed pitch \
	white+pink white+speed white+pitch pink+speed pink+pitch speed+pitch \
	white+pink+speed white+pink+pitch white+speed+pitch pink+speed+pitch white+pink+speed+pitch

ifeq ($(and $(TRAIN),$(TEST)),)
$(error give TRAIN=MANIFEST and TEST=MANIFEST)
endif

SETS := test $(if $(TYPICAL),typical)
SCORES := $(foreach run,$(RUNS),$(foreach set,$(SETS),$(OUT)/$(run)/$(set).score))

.DELETE_ON_ERROR:
.SECONDARY:

# Each score is a header and a row of CSV. Its path gives the run and the set.
$(OUT)/results.csv: $(SCORES)
	awk 'NR == 1 { print "run,set," $$0 } FNR == 2 { n = split(FILENAME, part, "/"); \
	    sub(/\.score$$/, "", part[n]); print part[n - 1] "," part[n] "," $$0 }' $^ > $@

$(OUT)/tuned/model/model.safetensors: $(TRAIN)
	$(VH) finetune $< --model $(MODEL) $(FINETUNE) -o $(@D)

# As each effect makes its own copy, a mix is the union of its effects' copies.
$(OUT)/%/audio/manifest.jsonl: $(TRAIN)
	$(VH) augment $< $(foreach effect,$(subst +, ,$*),$($(effect))) --skip-existing -o $(@D)/ > /dev/null

$(OUT)/%/model/model.safetensors: $(OUT)/%/audio/manifest.jsonl
	$(VH) finetune $< --model $(MODEL) $(FINETUNE) -o $(@D)

define set_rules
$(OUT)/base/$(1).jsonl: $(2)
	$(VH) asr $$< $(ASR) --model $(MODEL) -o $$@

$(OUT)/%/$(1).jsonl: $(2) $(OUT)/%/model/model.safetensors
	$(VH) asr $$< $(ASR) --model $$(@D)/model -o $$@

$(OUT)/%/$(1).score: $(OUT)/%/$(1).jsonl $(OUT)/base/$(1).jsonl
	$(VH) score asr $$< --against $(OUT)/base/$(1).jsonl --normalise $(NORMALISE) --format csv -o $$@
endef

$(eval $(call set_rules,test,$(TEST)))
$(if $(TYPICAL),$(eval $(call set_rules,typical,$(TYPICAL))))
