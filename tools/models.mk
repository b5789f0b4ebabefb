# The recipe of the bundled models: `make models CORPUS=DIR`, where DIR/train/NAME/manifest.jsonl are
# the corpora of the model card. After an interruption, make skips the finished steps, and phone
# training resumes from its checkpoint.

BUILD ?= build/models
BUNDLED := src/vhtools/models
VH := $(BIN)/vh

fast_OPTIONS := --frozen-layers 2 --learning-rate 3e-4 --epochs 1 --blend 0.7

corpora = $(patsubst %,$(or $(CORPUS),$(error give CORPUS=DIR))/train/%/manifest.jsonl,$(1))
validation = $(patsubst %,$(BUILD)/split/validation/%.jsonl,$(1))

SHELL := bash
.SHELLFLAGS := -o pipefail -c
.DELETE_ON_ERROR:
.SECONDARY:

# The phone model v1 and its rate and graph models are frozen: users' files depend on them.
.PHONY: install
install: $(BUILD)/v1/decision.safetensors \
		$(patsubst %,$(BUILD)/fast/%.safetensors,phones decision rate graph)
	cp $(BUILD)/v1/decision.safetensors $(BUNDLED)/v1/
	mkdir -p $(BUNDLED)/fast
	cp $(BUILD)/fast/phones.json $(BUILD)/fast/*.safetensors $(BUNDLED)/fast/

$(BUILD)/split/done:
	$(BIN)/python tools/split_corpora.py $(or $(CORPUS),$(error give CORPUS=DIR)) $(@D)
	touch $@

$(BUILD)/v1/phones.safetensors:
	mkdir -p $(@D)
	cp $(BUNDLED)/v1/phones.json $(BUNDLED)/v1/phones.safetensors $(@D)

$(BUILD)/%/phones.safetensors: $(BUILD)/split/done
	$(VH) train phones --init v1 --aligner v1 --no-hold-out $($*_OPTIONS) -o $(@D) \
		$(BUILD)/split/training/*.jsonl

# Harder single words for calibration: other voices, noise, and words cut from sentences.
$(BUILD)/words.jsonl: $(BUILD)/split/done
	$(BIN)/python tools/cut_words.py $(BUILD)/cut.jsonl \
		$(call validation,librispeech commonvoice-en call-turns fleurs-es)
	$(VH) augment --shard 1/3 --speed 0.85,1.3 --pink 12 -o $(BUILD)/words-en/ \
		$(call validation,words-en) | grep -v '"augmentation": null' > $@
	$(VH) augment --speed 0.85,1.3 --pink 12 --tempo 1.4 -o $(BUILD)/words-es/ \
		$(call validation,words-es) | grep -v '"augmentation": null' >> $@
	cat $(BUILD)/cut.jsonl >> $@

# The validation speakers have too few ratings, so rated training speakers are added.
$(BUILD)/%/decision.safetensors: $(BUILD)/%/phones.safetensors $(BUILD)/words.jsonl
	$(VH) train decision --phone-model $(@D) -o $(@D) $(BUILD)/words.jsonl \
		$(call validation,words-en words-es fleurs-es librispeech commonvoice-en speechocean762) \
		$(BUILD)/split/training/speechocean762.jsonl

$(BUILD)/tempos.jsonl:
	mkdir -p $(@D)
	$(VH) augment --shard 1/30 --tempo 0.5,1.5,2 -o $(BUILD)/tempos/ \
		$(call corpora,librispeech commonvoice-en speechocean762 css10-es fleurs-es words-en) > $@

$(BUILD)/%/rate.safetensors: $(BUILD)/%/phones.safetensors $(BUILD)/tempos.jsonl
	$(VH) train rate --phone-model $(@D) -o $(@D) $(BUILD)/tempos.jsonl

$(BUILD)/%/graph.safetensors: $(BUILD)/%/phones.safetensors
	$(VH) train graph --phone-model $(@D) -o $(@D) \
		$(call corpora,librispeech commonvoice-en asterisk-es css10-es fleurs-es)
