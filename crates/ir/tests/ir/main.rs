mod printf;
mod text;
mod uniformity;
mod verify;
