"""Every batch size, and every size from which data goes to disk or is sampled.

Read `SIZES` where a size is used, never at import: tests shrink it, so that a few kilobytes go the
way of an archive.
"""


class Sizes:
    """The sizes, by the stage that uses them."""

    # Reading.

    file_block_bytes = 1 << 20
    pipe_bytes_in_memory = 8_000_000
    stream_block_bytes = 1 << 18
    csv_block_characters = 100_000
    table_batch_cells = 8192
    json_batch_rows = 512
    # Values that do not each fill a line are parsed from this much text at a time.
    json_window_characters = 4_000_000
    shard_bytes = 16_000_000
    shard_files = 256
    count_export_batch = 1_000_000

    # From text to words.

    split_batch_bytes = 1 << 20
    # Cutting takes several times a text's size in memory, so a large corpus is cut in parts.
    tokenize_part_bytes = 40_000_000
    tokenize_task_bytes = 1 << 18
    tokenize_task_tokens = 1 << 17
    # A larger corpus is sampled: a phrase too rare to show in this much text leads no topic.
    phrase_sample_tokens = 3_000_000
    phrase_sample_min_rows = 1000
    script_batch_texts = 4096
    transform_batch_rows = 50_000
    image_batch_patches = 1024

    # Memory, and passes over a corpus or a model.

    # A job this small is not worth a file, nor asking the system about.
    always_in_memory_bytes = 1 << 24
    # Texts are read twice and then only looked up, so they go to disk long before memory is short.
    text_bytes_in_memory = 64_000_000
    text_batch_bytes = 8_000_000
    # A few hundredths of a second of work, and temporaries of a few tens of megabytes.
    array_chunk_items = 1 << 22
    # Passes over the tokens take this many at a time, so that their temporary arrays stay small.
    corpus_batch_tokens = 1 << 20
    # The weights in one of `TopicModel.batches`: few enough to stay in the cache.
    model_batch_cells = 1 << 18
    # Tokens and cells of a documents-by-topics table, together.
    document_batch_cells = 3_000_000

    # Fitting and inference. Another size may reorder draws or sums, and so change a fit's bits.

    # Another size would give large corpora other starting draws.
    start_draw_tokens = 1 << 25
    refresh_batch_rows = 4096
    # After an edit, documents' weights are found for this many tokens at a time.
    refresh_piece_tokens = 3_000_000
    # In a corpus of fewer tokens they are found so soon that an edit always waits for them.
    late_refresh_min_tokens = 5_000_000
    # So many edits in a row may leave them unsaved. Each costs memory, and time at every opening.
    max_edits_behind = 16
    # An edit that reaches more tokens learns the topics' words from a sample of this many.
    edit_sample_tokens = 1_500_000
    # Entries times topics in one task. Less is not worth a thread; more would keep Ctrl-C waiting.
    e_step_min_task = 300_000
    e_step_max_task = 2_000_000
    # Tokens times topics in one task: a few hundredths of a second, so that Ctrl-C is prompt.
    fold_in_task = 4_000_000
    held_out_batch_tokens = 8192
    transform_cluster_tokens = 2**23
    # Each batch pays for readying the topics again, so none is much smaller than a topic's words.
    transform_local_tokens = 2**25
    # Tokens in one message. The scheduler relays one for each worker at a time.
    cluster_message_tokens = 2**22
    regression_batch_cells = 1 << 21
    # A transpose is several times quicker in blocks that fit the cache.
    transpose_block_words = 1024
    rectification_block_rows = 256
    recovery_task_words = 1024
    # Lists that share no word would together hold millions of them, nearly all faded.
    stream_table_words = 200_000
    minibatch_task_tokens = 3000
    minibatch_task_words = 3500
    stream_batch_rows = 4096
    supervised_batch_cells = 1 << 17
    slant_batch_cells = 1 << 17
    correspondence_block_tokens = 30_000
    lsi_batch_rows = 2048
    mixture_batch_rows = 4096
    matched_start_batch = 2**23
    shlda_merge_cells = 1 << 16
    # Tokens times paths in one task: a few hundredths of a second, so that Ctrl-C is prompt.
    shlda_transform_task = 3_000_000
    # Vector operations in one task: a few thousandths of a second.
    correlated_task = 10_000_000

    # Analysis and labelling.

    token_topic_batch_words = 4096
    interval_batch_sets = 16
    # A segment is built in memory, which takes several times this much text.
    search_segment_bytes = 48 << 20
    search_piece_bytes = 1 << 20
    wording_sample_tokens = 5_000_000
    language_batch_tokens = 4_000_000
    # Less than this is counted faster than a thread starts.
    coherence_task_tokens = 200_000
    # A block that stays in the cache.
    similarity_block_cells = 65_536
    selection_block_rows = 64
    feature_block_rows = 256
    # Of more documents than this, only the features of a sample, the pool, are kept.
    label_rows_in_memory = 200_000
    label_pool_rows = 50_000
    label_batch_rows = 10_000
    label_batches_at_once = 32

    # Projects and their files.

    # Documents that join a larger corpus are sampled apart from it.
    add_whole_corpus_tokens = 2_000_000
    label_export_rows = 40_000
    mallet_batch_rows = 500_000
    search_piece_positions = 1 << 15
    # A smaller index is built in a moment, and is not worth a file.
    stored_index_min_tokens = 500_000
    # A project with more segments than this, about 5 GB of text, is indexed only if it is searched.
    prepared_search_segments = 100
    stream_read_rows = 4096
    large_column_bytes = 32 << 20
    # Small row groups keep the writer from holding a second copy of all the text.
    parquet_group_rows = 4096
    # A reader holds each pack open, and macOS lets a process have only 256 open files.
    max_packs = 16
    large_array_bytes = 64 << 20
    pack_piece_bytes = 1 << 20
    store_batch_cells = 1 << 22
    # An array is stored whole again after this many patches, which bounds the work of opening.
    max_patches = 50


SIZES = Sizes()
