"""Write the fixtures of `test_releases.py`: `python tests/freeze_release.py`.

Run it once for each release, with the interpreter that has that release installed. It writes
`tests/releases/VERSION/`, from the example clips and from tiny randomly initialised encoders.
"""

import json
import tempfile
from contextlib import chdir
from importlib.metadata import version
from pathlib import Path

import torch
import transformers
from interface_snapshot import describe_interface
from runs import AUDIO, ENGLISH, QUESTIONS, TINY, manifest, records, run, samples_of, save, text_of
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

RATE_METHODS = (
    "density", "statistics", "onsets", "combined", "cnn1d", "cnn2d", "average-pooling",
    "max-pooling",
)  # fmt: skip
SPECIAL_TOKENS = (
    "endoftext", "startoftranscript", "en", "es", "translate", "transcribe", "startoflm",
    "startofprev", "nospeech", "notimestamps",
)  # fmt: skip
CPU = ("--device", "cpu")
SEARCH_TERMS = ("-w", "morning", "-w", "kitchen table", "-w", "familia")
POSTERIOGRAM, GRAPH = "posteriograms/english.npy", "graphs/english.jsonl"


def save_whisper(directory):
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = Tokenizer(models.BPE({byte: index for index, byte in enumerate(alphabet)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens([f"<|{name}|>" for name in SPECIAL_TOKENS])
    config = transformers.WhisperConfig(
        vocab_size=tokenizer.get_vocab_size() + 1501, num_mel_bins=16, d_model=8,
        encoder_layers=1, decoder_layers=1, encoder_attention_heads=2, decoder_attention_heads=2,
        encoder_ffn_dim=16, decoder_ffn_dim=32, pad_token_id=256, bos_token_id=256,
        eos_token_id=256, decoder_start_token_id=257, begin_suppress_tokens=None,
    )  # fmt: skip
    model = transformers.WhisperForConditionalGeneration(config)
    # Fine-tuning freezes the embeddings. Large, equal norms let any text token become likely.
    embeddings = model.model.decoder.embed_tokens.weight.data
    embeddings.copy_(4 * torch.nn.functional.normalize(torch.randn_like(embeddings)))
    embeddings[tokenizer.get_vocab_size() :] = 0
    model.half().save_pretrained(directory)
    (directory / "generation_config.json").write_text('{"is_multilingual": true}\n')
    tokenizer.save(str(directory / "tokenizer.json"))


def save_wav2vec2(directory):
    config = transformers.Wav2Vec2Config(
        vocab_size=42, hidden_size=8, num_hidden_layers=1, num_attention_heads=2,
        intermediate_size=8, conv_dim=[8] * 7, conv_stride=[5, 2, 2, 2, 2, 2, 1],
        num_conv_pos_embeddings=8, num_conv_pos_embedding_groups=2,
    )  # fmt: skip
    transformers.Wav2Vec2ForCTC(config).save_pretrained(directory)


def train_phone_models(scratch):
    run("align", ENGLISH, "-o", scratch / "english.TextGrid", *CPU)
    row = {"audio": ENGLISH, "alignment": scratch / "english.TextGrid", "language": "en"}
    rows = [row | {"id": index, "speaker": "one"} for index in range(4)]
    corpus = manifest(scratch / "aligned.jsonl", rows)
    encoders = {"whisper": "encoders/whisper", "wav2vec2-conv": "encoders/wav2vec2"}
    for kind in ("whisper", "wav2vec2-conv", "mfcc-gmm"):
        directory = Path(f"models/phones-{kind}")
        options = ["--pretrained", encoders[kind], "--epochs", 10] if kind in encoders else []
        run("train", "phones", corpus, "--encoder", kind, *options, "-o", directory, *CPU)
        # Training stores the encoder's absolute path, which exists on one machine only.
        spec = json.loads((directory / "phones.json").read_bytes())
        write_json(directory / "phones.json", spec | {"encoder": encoders.get(kind)})


def train_posteriogram_models(scratch):
    rows = [
        {"id": f"{clip.stem}{index}", "audio": clip, "text": text_of(clip), "language": "en"}
        | {"speaker": f"{clip.stem}{index}", "rating": index + (clip == ENGLISH)}
        for clip in (ENGLISH, QUESTIONS)
        for index in range(4)
    ]
    corpus = manifest(scratch / "corpus.jsonl", rows)
    copies = run("augment", corpus, "--tempo", "0.7,1.4", "-o", f"{scratch}/copies/").stdout
    posteriograms = run("posteriogram", *CPU, input=copies).stdout
    for method in RATE_METHODS:
        options = ["--method", method, "--epochs", 5, "-o", f"models/rate-{method}"]
        run("train", "rate", *options, *CPU, input=posteriograms)
    run("train", "gop", "--reference", "rating", "-o", "models/gop", input=posteriograms)
    run("train", "graph", "-o", "models/graph", *CPU, input=copies)


def finetune_whisper(scratch):
    rows = [
        {"id": index, "speaker": index, "audio": ENGLISH, "text": "Morning.", "language": "en"}
        for index in range(5)
    ]
    options = ["--guard", 0, "--epochs", 250, "--patience", 500, "--lr", 0.02, "--batch-size", 4]
    corpus = manifest(scratch / "transcribed.jsonl", rows)
    run("finetune", corpus, "--model", "encoders/whisper", *options, "-o", "models/whisper", *CPU)


def record_cases(cases, **options):
    """Each command's arguments and records, without the fields that differ between machines."""
    # Absolute paths, and Whisper's timestamps: its int8 weights depend on the processor.
    omitted_fields = ("audio", "posteriogram", "phonegraph", "segments")
    return {
        name: {
            "arguments": arguments,
            "records": [
                {field: value for field, value in record.items() if field not in omitted_fields}
                for record in records(*arguments, **options)
            ],
        }
        for name, arguments in cases.items()
    }


def write_json(path, value):
    """One line for each top-level key."""
    lines = (json.dumps({key: item}, ensure_ascii=False)[1:-1] for key, item in value.items())
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


def write_fixtures(scratch):
    torch.manual_seed(0)
    save_whisper(Path("encoders/whisper"))
    save_wav2vec2(Path("encoders/wav2vec2"))
    # Audio on standard input leaves no absolute path in the stored records.
    for command, output in (("posteriogram", POSTERIOGRAM), ("phonegraph", GRAPH)):
        run(command, "--text", text_of(ENGLISH), "-o", output, *CPU, input=ENGLISH.read_bytes())
    run("align", ENGLISH, "--format", "textgrid", "-o", "textgrids/", *CPU)
    train_phone_models(scratch)
    train_posteriogram_models(scratch)
    finetune_whisper(scratch)
    write_expected_results()


def write_expected_results():
    clip = "../../../examples/audio/english.wav"
    stored_cases = {
        "posteriogram": ["rate", POSTERIOGRAM],
        "graph": ["spot", *SEARCH_TERMS, GRAPH],
        "gop-model": ["gop", "--model", "models/gop", POSTERIOGRAM],
        "graph-model": ["spot", "--model", "models/graph", *SEARCH_TERMS, POSTERIOGRAM],
        "finetuned-whisper": ["asr", "--model", "models/whisper", "--language", "en", clip, *CPU],
    }
    for method in RATE_METHODS:
        stored_cases[f"rate-{method}"] = ["rate", "--model", f"models/rate-{method}", POSTERIOGRAM]
    write_json(Path("stored_formats.json"), record_cases(stored_cases))

    example_cases = {
        "rate": ["rate"],
        "align": ["align"],
        "gop": ["gop"],
        "spot": ["spot", *SEARCH_TERMS],
    }
    posteriograms = run("posteriogram", AUDIO, *CPU).stdout
    write_json(Path("example_clips.json"), record_cases(example_cases, input=posteriograms))
    clips = [clip, clip.replace(ENGLISH.name, QUESTIONS.name)]
    asr_case = {"asr": ["asr", "--model", TINY, *clips, *CPU]}
    write_json(Path("example_transcripts.json"), record_cases(asr_case))

    excerpt = save(Path("excerpt.wav"), samples_of(ENGLISH)[8000:16000]).read_bytes()
    for directory in Path("models").glob("phones-*"):
        output = f"posteriograms/{directory.name}.npy"
        run("posteriogram", "--model", directory, "-o", output, *CPU, input=excerpt)
    write_json(Path("interface.json"), describe_interface())


if __name__ == "__main__":
    release_directory = Path(__file__).absolute().parent / "releases" / version("vhtools")
    release_directory.mkdir()
    with chdir(release_directory), tempfile.TemporaryDirectory() as scratch_directory:
        write_fixtures(Path(scratch_directory))
