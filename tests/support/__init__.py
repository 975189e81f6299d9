"""What the tests share: the program runner, independent readers and an oracle."""
