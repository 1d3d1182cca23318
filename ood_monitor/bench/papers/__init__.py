"""The protocols of the EDSVM and COTD papers."""
