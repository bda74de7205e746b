"""The `finetune` head of the Hi,KIA paper, which trains a speech encoder."""
