Name: Finger or passcode (biod)
Default: yes
Priority: 260
Conflicts: fprintd
Auth-Type: Primary
Auth:
	[success=end default=ignore]	pam_biod.so
