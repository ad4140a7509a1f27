"""The method of Jadhav and Barati Farimani (arXiv:2104.12722), and the analyses in their paper."""
