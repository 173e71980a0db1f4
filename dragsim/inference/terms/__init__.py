"""What a question is about: the target, groups, and a model's terms or formula."""
